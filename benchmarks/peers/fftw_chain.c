// A gated spectrometer on FFTW: unpack, gate, two real transforms and a power sum, one frame at a time.
#include <fftw3.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { HEAP = 4096 };

typedef struct {
  size_t length;
  float *gated[2];
  fftwf_complex *spectrum;
  fftwf_plan plan;
} Chain;

const char *chain_version(void) { return fftwf_version; }

// The length is a power of two.
Chain *chain_new(size_t length) {
  Chain *chain = malloc(sizeof(Chain));
  *chain = (Chain){length, {fftwf_alloc_real(length), fftwf_alloc_real(length)}, fftwf_alloc_complex(length / 2 + 1)};
  chain->plan = fftwf_plan_dft_r2c_1d(length, chain->gated[0], chain->spectrum, FFTW_MEASURE | FFTW_DESTROY_INPUT);
  return chain;
}

void chain_delete(Chain *chain) {
  fftwf_destroy_plan(chain->plan);
  fftwf_free(chain->gated[0]);
  fftwf_free(chain->gated[1]);
  fftwf_free(chain->spectrum);
  free(chain);
}

static void gate(const int8_t *restrict samples, size_t count, float *restrict kept, float *restrict other) {
  for (size_t i = 0; i < count; i++) kept[i] = samples[i];
  memset(other, 0, count * sizeof(float));
}

static void detect(const float *restrict spectrum, size_t channels, float *restrict power) {
  for (size_t k = 0; k < channels; k++)
    power[k] += spectrum[2 * k] * spectrum[2 * k] + spectrum[2 * k + 1] * spectrum[2 * k + 1];
}

// `power` gets a spectrum for each gate. There is one side word for each heap.
void chain_run(Chain *chain, const int8_t *samples, const uint64_t *words, size_t count, float *power) {
  size_t length = chain->length, channels = length / 2 + 1, piece = length < HEAP ? length : HEAP;
  memset(power, 0, 2 * channels * sizeof(float));
  for (size_t start = 0; start < count; start += length) {
    for (size_t at = 0; at < length; at += piece) {
      int on = words[(start + at) / HEAP] & 1;
      gate(samples + start + at, piece, chain->gated[on] + at, chain->gated[!on] + at);
    }
    for (int on = 0; on < 2; on++) {
      fftwf_execute_dft_r2c(chain->plan, chain->gated[on], chain->spectrum);
      detect((float *)chain->spectrum, channels, power + on * channels);
    }
  }
}
