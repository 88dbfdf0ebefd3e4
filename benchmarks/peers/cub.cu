// CUB's default sum, and a copy from pinned memory, behind a C interface. Functions return null or a message.
// All memory is allocated beforehand, and CUB stores its result straight into mapped host memory.
#include <cub/device/device_reduce.cuh>
#include <cub/version.cuh>

#include <cstring>

#define TRY(call) \
  if (cudaError_t error = (call)) return cudaGetErrorString(error)

struct Peer {
  cudaStream_t stream;
  void *values, *pinned, *scratch, *result;
  size_t bytes, scratch_bytes;
  bool is_double;

  template <class T> cudaError_t sum_as() {
    // A 32-bit count selects CUB's cheaper offsets.
    int count = static_cast<int>(bytes / sizeof(T));
    return cub::DeviceReduce::Sum(
        scratch, scratch_bytes, static_cast<const T*>(values), static_cast<T*>(result), count, stream);
  }

  // While there is no scratch memory, this only finds its size.
  cudaError_t sum() { return is_double ? sum_as<double>() : sum_as<float>(); }
};

extern "C" {

int peer_version() { return CUB_VERSION; }

Peer* peer_new() { return new Peer{}; }

void peer_delete(Peer* peer) {
  cudaFree(peer->values);
  cudaFree(peer->scratch);
  cudaFreeHost(peer->pinned);
  cudaFreeHost(peer->result);
  if (peer->stream) cudaStreamDestroy(peer->stream);
  delete peer;
}

// Puts the values on the device, and in pinned memory too if `pin` is set.
const char* peer_load(Peer* peer, const void* values, size_t bytes, bool is_double, bool pin) {
  if (bytes / (is_double ? sizeof(double) : sizeof(float)) >> 31) return "too many values for a 32-bit count";
  peer->bytes = bytes;
  peer->is_double = is_double;
  TRY(cudaStreamCreateWithFlags(&peer->stream, cudaStreamNonBlocking));
  TRY(cudaMalloc(&peer->values, bytes));
  TRY(cudaMemcpy(peer->values, values, bytes, cudaMemcpyHostToDevice));
  TRY(cudaHostAlloc(&peer->result, sizeof(double), cudaHostAllocMapped));
  TRY(peer->sum());
  TRY(cudaMalloc(&peer->scratch, peer->scratch_bytes));
  if (pin) {
    TRY(cudaMallocHost(&peer->pinned, bytes));
    std::memcpy(peer->pinned, values, bytes);
  }
  TRY(cudaDeviceSynchronize());
  return nullptr;
}

const char* peer_sum(Peer* peer) {
  TRY(peer->sum());
  TRY(cudaStreamSynchronize(peer->stream));
  return nullptr;
}

double peer_result(const Peer* peer) {
  return peer->is_double ? *static_cast<double*>(peer->result) : *static_cast<float*>(peer->result);
}

const char* peer_copy(Peer* peer) {
  TRY(cudaMemcpyAsync(peer->values, peer->pinned, peer->bytes, cudaMemcpyHostToDevice, peer->stream));
  TRY(cudaStreamSynchronize(peer->stream));
  return nullptr;
}
}
