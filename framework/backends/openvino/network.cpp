#include "framework/backends/openvino/network.hpp"

#include <fmt/ranges.h>

#include <cstring>

#include "framework/backends/openvino/reader.hpp"
#include "framework/support/text.hpp"

namespace fovea::openvino {
namespace {

// A file does not say which axis holds a picture's channels, but they are few.
Layout likely_layout(const Shape& shape) {
  if (shape.size() != 4) return Layout::none;
  for (const int channels : {3, 1}) {
    if (shape[1] == channels) return Layout::nchw;
    if (shape[3] == channels) return Layout::nhwc;
  }
  return Layout::none;
}

Tensor to_output(const std::string& name, ov::element::Type type, Shape shape, void* data) {
  const size_t mark = name.find(channels_last_mark);
  Tensor tensor = dense_tensor(name.substr(0, mark), to_type(type), std::move(shape), data);
  if (std::ranges::count(tensor.shape, -1) > 0) tensor.strides.clear();
  return mark == std::string::npos ? tensor : tensor.with_layout(Layout::nhwc).in_layout(Layout::nchw);
}

class OpenVinoRequest final : public Request {
 public:
  OpenVinoRequest(ov::CompiledModel& model, bool as_is) : request_(model.create_infer_request()) {
    for (const auto& port : model.inputs()) {
      const ov::Shape sides = port.get_partial_shape().get_max_shape();
      const bool free_batch = port.get_partial_shape().is_dynamic();
      ov::Tensor memory = free_batch ? ov::Tensor(port.get_element_type(), sides) : request_.get_tensor(port);
      std::memset(memory.data(), 0, memory.get_byte_size());  // a fixed batch also runs its empty slots
      if (free_batch) batches_.emplace_back(port, memory);
      const Shape shape(sides.begin(), sides.end());
      const Tensor tensor = dense_tensor(port_name(port), to_type(port.get_element_type()), shape, memory.data());
      const bool is_picture = inputs_.empty() && !as_is;
      inputs_.push_back(is_picture ? tensor.with_layout(Layout::nhwc).in_layout(Layout::nchw)
                                   : tensor.with_layout(likely_layout(shape)));
    }
    for (const auto& port : model.outputs()) names_.push_back(port_name(port));
  }

  [[nodiscard]] const std::vector<Tensor>& inputs() const override { return inputs_; }

  const std::vector<Tensor>& run(int count) override {
    guarded(Fault::failed, "the model failed", [&] {
      for (auto& [port, memory] : batches_) {
        ov::Shape sides = memory.get_shape();
        sides[0] = count;
        request_.set_tensor(port, ov::Tensor(memory.get_element_type(), sides, memory.data()));
      }
      request_.infer();
    });
    outputs_.clear();  // outputs of free size may move
    for (size_t i = 0; i < names_.size(); ++i) {
      ov::Tensor output = request_.get_output_tensor(i);
      const auto& sides = output.get_shape();
      outputs_.push_back(to_output(names_[i], output.get_element_type(), {sides.begin(), sides.end()}, output.data()));
    }
    return outputs_;
  }

  void cancel() override { request_.cancel(); }

 private:
  ov::InferRequest request_;
  std::vector<std::pair<ov::Output<const ov::Node>, ov::Tensor>> batches_;  // the inputs whose first axis is free
  std::vector<Tensor> inputs_;
  std::vector<std::string> names_;
  std::vector<Tensor> outputs_;
};

class OpenVinoNetwork final : public Network {
 public:
  OpenVinoNetwork(const ov::CompiledModel& model, bool as_is) : model_(model), as_is_(as_is) {}

  std::unique_ptr<Request> create_request() override { return std::make_unique<OpenVinoRequest>(model_, as_is_); }
  void save(std::ostream& out) override { model_.export_model(out); }

  [[nodiscard]] std::vector<Tensor> outputs() const override {
    std::vector<Tensor> tensors;
    for (const auto& port : model_.outputs()) {
      tensors.push_back(
          to_output(port_name(port), port.get_element_type(), to_shape(port.get_partial_shape()), nullptr));
    }
    return tensors;
  }

  [[nodiscard]] std::string precision() const override {
    const auto type = model_.get_property(ov::hint::inference_precision);
    return type.is_dynamic() ? "as stored" : type.get_type_name();
  }

 private:
  ov::CompiledModel model_;
  bool as_is_;
};

}  // namespace

std::unique_ptr<Network> make_network(const ov::CompiledModel& model, const Plan& plan) {
  return std::make_unique<OpenVinoNetwork>(model, plan.as_is);
}

std::string gist(const char* message) {
  auto lines = split(message, "\n");
  std::erase_if(lines, [](const std::string& line) {
    return line.starts_with("Exception from") || line.starts_with("Check '") || line.starts_with("Summary") ||
           line.starts_with("FrontEnd API") || line.starts_with("To facilitate") || line.starts_with("http");
  });
  return fmt::format("{:.300}", fmt::to_string(fmt::join(lines, " ")));
}

}  // namespace fovea::openvino
