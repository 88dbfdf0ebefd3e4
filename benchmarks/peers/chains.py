"""Gated spectrometers on FFTW and on cuFFT, for 8 bits and one polarisation. Each transforms both gates."""

import ctypes
import subprocess
import tempfile
import weakref
from ctypes import c_char_p, c_size_t, c_void_p
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.machine import Machine, Skip, tool
from benchmarks.rows import Contender, Side
from benchmarks.voltages import HEAP, Voltages

KERNELS = r"""
extern "C" __global__ void gate(const char4* samples, const size_t* words, float4* off, float4* on) {
  size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  char4 x = samples[i];
  float4 kept = make_float4(x.x, x.y, x.z, x.w), zero = make_float4(0, 0, 0, 0);
  bool lit = words[i * 4 / HEAP] & 1;
  off[i] = lit ? zero : kept;
  on[i] = lit ? kept : zero;
}

extern "C" __global__ void detect(const float2* spectra, float* power, int channels, int frames) {
  int k = blockIdx.x * blockDim.x + threadIdx.x;
  if (k >= channels) return;
  float sum = 0;
  for (int frame = blockIdx.y * frames; frame < (blockIdx.y + 1) * frames; frame++) {
    float2 z = spectra[(size_t)frame * channels + k];
    sum += z.x * z.x + z.y * z.y;
  }
  atomicAdd(power + k, sum);
}
"""
THREADS = 256
FRAMES_PER_THREAD = 128


@cache
def build() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as directory:
        source, built = Path(__file__).with_name("fftw_chain.c"), Path(directory) / "libfftw_chain.so"
        flags = ["-O3", "-march=native", "-shared", "-fPIC", "-lfftw3f"]
        if subprocess.run([tool("cc"), "-o", built, source, *flags], check=False).returncode:
            raise Skip("needs FFTW in single precision, with its header")
        library = ctypes.CDLL(str(built))
    library.chain_version.restype = c_char_p
    library.chain_new.argtypes, library.chain_new.restype = [c_size_t], c_void_p
    library.chain_run.argtypes = [c_void_p, c_void_p, c_void_p, c_size_t, c_void_p]
    return library


def fftw_chain(work: Voltages) -> Contender:
    def start(machine: Machine) -> Side:
        c, heaps, words, power = build(), work.heaps, work.words, np.empty(work.shape, np.float32)
        machine.versions["FFTW"] = c.chain_version().decode().removeprefix("fftw-")
        chain = c_void_p(c.chain_new(work.length))

        def run() -> None:
            c.chain_run(chain, heaps.ctypes.data, words.ctypes.data, work.samples, power.ctypes.data)

        weakref.finalize(run, c.chain_delete, chain)
        return Side(run, work.samples, lambda: work.error(power))

    return Contender("FFTW chain", start)


def cufft_chain(work: Voltages) -> Contender:
    def start(machine: Machine) -> Side:
        cupy, channels, frames = machine.package("cupy"), work.shape[-1], min(work.frames, FRAMES_PER_THREAD)
        module = cupy.RawModule(code=KERNELS, options=(f"-DHEAP={HEAP}",))
        gate, detect = module.get_function("gate"), module.get_function("detect")
        samples, words = cupy.asarray(work.heaps), cupy.asarray(work.words)
        gated, power = cupy.empty((2, work.frames, work.length), "f4"), cupy.empty(work.shape[1:], "f4")
        spectra = cupy.empty((work.frames, channels), "c8")
        plan = cupy.cuda.cufft.Plan1d(work.length, cupy.cuda.cufft.CUFFT_R2C, work.frames)
        grid, sizes = (-(-channels // THREADS), work.frames // frames), (np.int32(channels), np.int32(frames))

        def run() -> None:
            power.fill(0)
            gate((work.samples // 4 // THREADS,), (THREADS,), (samples, words, *gated))
            for stream, total in zip(gated, power, strict=True):
                plan.fft(stream, spectra, cupy.cuda.cufft.CUFFT_FORWARD)
                detect(grid, (THREADS,), (spectra, total, *sizes))
            cupy.cuda.Device().synchronize()

        return Side(run, work.samples, lambda: work.error(power.get()))

    return Contender("cuFFT chain", start)
