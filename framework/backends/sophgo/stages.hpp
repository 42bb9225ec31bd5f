// A .bmodel holds a net once for each set of shapes that it was compiled for: its stages. A dynamic net also takes
// smaller shapes.
#pragma once

#include "framework/backends/sophgo/bmrt.hpp"
#include "framework/model/backend.hpp"

namespace fovea::sophgo {

// Dense, and without data.
struct Launch {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;  // as large as they can be
};

Shape to_shape(const bm::Sides& sides);
// It stays dense.
void reshape(Tensor& tensor, const Shape& shape);

class Stages {
 public:
  // Throws ConfigError for a type that Fovea cannot read.
  explicit Stages(const bm::Net& net);

  [[nodiscard]] Graph describe(const fs::path& file) const;
  // The cheapest launch that holds `count` pictures, or that has the shapes of a plan that is `as_is`. Throws
  // ConfigError if there is none.
  [[nodiscard]] Launch launch(const Plan& plan, int count) const;

 private:
  [[nodiscard]] std::optional<Launch> with_shapes(const Launch& stage,
                                                  const std::map<std::string, Shape>& shapes) const;
  [[nodiscard]] std::optional<Launch> with_pictures(const Launch& stage, Size size, int count) const;

  std::string name_;
  bool dynamic_;
  std::vector<Launch> stages_;  // by size, and then by batch
};

}  // namespace fovea::sophgo
