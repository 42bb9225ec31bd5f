#include "framework/backends/openvino/network.hpp"

#include <fmt/ranges.h>

#include <cstring>
#include <tuple>
#include <utility>

#include "framework/backends/openvino/reader.hpp"
#include "framework/backends/openvino/runners.hpp"
#include "framework/model/ports.hpp"
#include "framework/support/text.hpp"

namespace fovea::openvino {
namespace {

Tensor to_output(const std::string& name, ov::element::Type type, Shape shape, void* data) {
  const size_t mark = name.find(channels_last_mark);
  Tensor tensor = dense_tensor(name.substr(0, mark), to_type(type), std::move(shape), data);
  if (std::ranges::count(tensor.shape, -1) > 0) tensor.strides.clear();
  return mark == std::string::npos ? tensor : tensor.with_layout(Layout::nhwc).in_layout(Layout::nchw);
}

class OpenVinoRequest final : public Request {
 public:
  OpenVinoRequest(const ov::CompiledModel& model, Runners& runners, bool as_is) : runners_(runners) {
    for (const auto& port : model.inputs()) {
      const ov::Shape sides = port.get_partial_shape().get_max_shape();
      ov::Tensor memory(port.get_element_type(), sides);
      std::memset(memory.data(), 0, memory.get_byte_size());  // a fixed batch also runs its empty slots
      input_memory_.push_back({port_name(port), memory, port.get_partial_shape().is_dynamic()});
      const Shape shape(sides.begin(), sides.end());
      const Tensor tensor = dense_tensor(port_name(port), to_type(port.get_element_type()), shape, memory.data());
      const bool is_picture = inputs_.empty() && !as_is;
      inputs_.push_back(is_picture ? tensor.with_layout(Layout::nhwc).in_layout(Layout::nchw)
                                   : tensor.with_layout(likely_layout(shape)));
    }
    for (const auto& port : model.outputs()) {
      const bool free = port.get_partial_shape().is_dynamic();
      output_memory_.push_back(
          {port_name(port), {port.get_element_type(), free ? ov::Shape{0} : port.get_shape()}, free});
    }
  }

  const std::vector<Tensor>& inputs() override { return inputs_; }

  const std::vector<Tensor>& run(int count, const Placement& /*placement*/) override {
    const auto runner = runners_.borrow();
    set_running(runner.get());
    const std::shared_ptr<void> until_done(nullptr, [this](void* /*nothing*/) { set_running(nullptr); });
    guarded(Fault::failed, "the model failed", [&] { infer(*runner, count); });
    outputs_.clear();
    for (auto& [name, memory, free, lent] : output_memory_) {
      const auto& sides = memory.get_shape();
      outputs_.push_back(to_output(name, memory.get_element_type(), {sides.begin(), sides.end()}, memory.data()));
    }
    return outputs_;
  }

  const std::vector<Tensor>& run_on(const std::vector<Tensor>& given, const Placement& placement) override {
    const std::shared_ptr<void> until_done(nullptr, [this](void* /*nothing*/) {
      for (auto& input : input_memory_) input.lent = nullptr;
    });
    auto others = given;
    for (size_t i = 0; i < given.size(); ++i) {
      const auto form = [](const Tensor& tensor) { return std::tie(tensor.type, tensor.shape, tensor.strides); };
      const bool suits = form(given[i]) == form(inputs_[i]) && given[i].quantisation.scale.empty() &&
                         (given[i].layout == Layout::none || given[i].layout == inputs_[i].layout);
      if (suits) input_memory_[i].lent = std::exchange(others[i].data, nullptr);
    }
    return Request::run_on(others, placement);
  }

  void cancel() override {
    const std::scoped_lock lock(mutex_);
    if (running_ != nullptr) running_->cancel();
  }

 private:
  struct Memory {
    std::string name;
    ov::Tensor tensor;
    bool free;                  // the batch of an input, or any side of an output
    std::byte* lent = nullptr;  // read in its place
  };

  void set_running(ov::InferRequest* runner) {
    const std::scoped_lock lock(mutex_);
    running_ = runner;
  }

  // The device writes outputs of fixed size in place.
  void infer(ov::InferRequest& runner, int count) {
    for (size_t i = 0; auto& [name, memory, free, lent] : input_memory_) {
      ov::Shape sides = memory.get_shape();
      if (free) sides[0] = count;
      void* data = lent != nullptr ? lent : memory.data();
      runner.set_input_tensor(i++,
                              free || lent != nullptr ? ov::Tensor(memory.get_element_type(), sides, data) : memory);
    }
    for (size_t i = 0; i < output_memory_.size(); ++i) {
      if (!output_memory_[i].free) runner.set_output_tensor(i, output_memory_[i].tensor);
    }
    runner.infer();
    for (size_t i = 0; i < output_memory_.size(); ++i) {
      if (!output_memory_[i].free) continue;
      const ov::Tensor made = runner.get_output_tensor(i);
      output_memory_[i].tensor.set_shape(made.get_shape());
      if (made.get_size() > 0) made.copy_to(output_memory_[i].tensor);
    }
  }

  Runners& runners_;
  std::vector<Memory> input_memory_;
  std::vector<Memory> output_memory_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::mutex mutex_;  // guards running_
  ov::InferRequest* running_ = nullptr;
};

class OpenVinoNetwork final : public Network {
 public:
  OpenVinoNetwork(std::vector<ov::CompiledModel> copies, int concurrency, bool as_is)
      : model_(copies[0]), runners_(copies, concurrency), as_is_(as_is) {}

  std::unique_ptr<Request> create_request() override {
    return std::make_unique<OpenVinoRequest>(model_, runners_, as_is_);
  }

  // What OpenVINO exports lacks the precision, so a line with it comes first.
  void save(std::ostream& out) override { model_.export_model(out << precision() << '\n'); }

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
  Runners runners_;
  bool as_is_;
};

}  // namespace

std::unique_ptr<Network> make_network(std::vector<ov::CompiledModel> copies, int concurrency, const Plan& plan) {
  return std::make_unique<OpenVinoNetwork>(std::move(copies), concurrency, plan.as_is);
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
