// A model's outputs as GstTensorMeta, for GStreamer's own decoders. They match on the `tensors` field of the caps.
#pragma once

#include <string>
#include <vector>

#include "framework/model/job.hpp"
#include "plugins/base/ref.hpp"

namespace fovea::gst {

// Whether what follows the pad asks for tensors.
bool wants_tensors(GstPad* src);

Ref<GstCaps> without_tensors(GstCaps* caps);

class TensorExport {
 public:
  // `model` must give the outputs of its file. Throws ConfigError if their ids are not known, or in a build without
  // the analytics library.
  explicit TensorExport(const Model& model);

  [[nodiscard]] Ref<GstCaps> described_in(GstCaps* caps) const;

  // Copies the outputs, as float32, onto a writable buffer.
  void attach(const Job& job, GstBuffer* frame) const;

 private:
  std::string group_;
  std::map<std::string, TensorId> ids_;
  std::vector<Tensor> shapes_;
};

}  // namespace fovea::gst
