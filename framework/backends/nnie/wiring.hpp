#pragma once

#include <optional>

#include "framework/backends/nnie/mpi.hpp"
#include "framework/tensor/tensor.hpp"

namespace fovea::nnie {

// What HiSilicon's compiler allows unless told otherwise.
inline constexpr std::uint32_t most_regions = 300;

// The blobs of a model, and how they pass between its segments. They are named by their place in `blobs`.
struct Wiring {
  struct Blob {
    mpi::Blob description;  // without addresses
    Tensor tensor;          // without data
    std::int64_t bytes;
    bool per_region = false;  // its first axis counts regions
  };

  struct Segment {
    std::vector<size_t> sources;
    std::vector<size_t> destinations;
    std::optional<size_t> regions;
    std::vector<size_t> from_cpu;  // the sources that no earlier segment makes, and the regions
  };

  // Throws ConfigError for a recurrent network, or a blob that Fovea cannot read.
  explicit Wiring(const mpi::Model& model);

  // Without data.
  [[nodiscard]] std::vector<Tensor> tensors(const std::vector<size_t>& places) const;

  std::vector<Blob> blobs;
  std::vector<Segment> segments;
  // What neither a later segment nor a step of the CPU takes, and the regions that it is about.
  std::vector<size_t> outputs;
};

}  // namespace fovea::nnie
