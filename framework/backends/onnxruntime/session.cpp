#include "framework/backends/onnxruntime/session.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <list>

#include "framework/model/model_file.hpp"
#include "framework/model/ports.hpp"
#include "framework/support/system.hpp"
#include "framework/support/text.hpp"

namespace fovea::onnx {
namespace {

using Options = std::map<std::string, std::string>;

// Both providers take their options as two lists of texts.
template <typename Provider, typename Create, typename Update, typename Append>
void add_provider(Ort::SessionOptions& session, const Options& options, Create create, Update update, Append append,
                  void (*release)(Provider*)) {
  Provider* made = nullptr;
  Ort::ThrowOnError(create(&made));
  const std::unique_ptr<Provider, void (*)(Provider*)> provider(made, release);
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : options) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  Ort::ThrowOnError(update(made, keys.data(), values.data(), keys.size()));
  Ort::ThrowOnError(append(session, made));
}

// Without the range of the batch, TensorRT would build its engine again for each larger one.
Options tensorrt_options(const SessionPlan& plan, const std::string& model) {
  const auto shapes = [&](bool smallest) {
    std::vector<std::string> items;
    for (size_t i = 0; i < plan.inputs.size(); ++i) {
      Shape shape = plan.inputs[i].shape;
      if (!plan.batched[i]) continue;
      if (smallest) shape[0] = 1;
      items.push_back(plan.inputs[i].name + ':' + shape_text(shape));
    }
    return fmt::to_string(fmt::join(items, ","));
  };
  Options options{{"trt_fp16_enable", plan.full_precision ? "0" : "1"}};
  if (!shapes(true).empty()) {
    options.insert({{"trt_profile_min_shapes", shapes(true)},
                    {"trt_profile_opt_shapes", shapes(false)},
                    {"trt_profile_max_shapes", shapes(false)}});
  }
  // Its own names for cached engines leave out the weights. A model without a folder must not reach a disk.
  const auto weights = sha256(model) + other_files_state(plan.folder / "model.onnx", model);
  const auto cache = cache_dir() / "tensorrt" / sha256(weights + shapes(false)).substr(0, 32);
  std::error_code read_only;
  if (!plan.folder.empty() && (fs::create_directories(cache, read_only) || !read_only))
    options.insert({{"trt_engine_cache_enable", "1"}, {"trt_engine_cache_path", cache}});
  return options;
}

Ort::SessionOptions session_options(const SessionPlan& plan, const std::string& model) {
  Ort::SessionOptions session;
  session.SetIntraOpNumThreads(1);  // each of the scheduler's threads has a run of its own
  session.SetGraphOptimizationLevel(plan.optimise ? ORT_ENABLE_ALL : ORT_DISABLE_ALL);
  if (!plan.folder.empty())
    session.AddConfigEntry("session.model_external_initializers_file_folder_path", plan.folder.c_str());
  const OrtApi& api = Ort::GetApi();
  const auto number = std::to_string(plan.device.number.value_or(0));
  if (plan.device.name == "tensorrt") {
    auto options = tensorrt_options(plan, model);
    options["device_id"] = number;
    add_provider<OrtTensorRTProviderOptionsV2>(
        session, options, api.CreateTensorRTProviderOptions, api.UpdateTensorRTProviderOptions,
        api.SessionOptionsAppendExecutionProvider_TensorRT_V2, api.ReleaseTensorRTProviderOptions);
  }
  if (plan.device.name != "ort") {  // CUDA also takes what TensorRT leaves
    // The default search would stall the stream once for each size of batch.
    const Options options{
        {"device_id", number}, {"cudnn_conv_algo_search", "HEURISTIC"}, {"use_tf32", plan.full_precision ? "0" : "1"}};
    add_provider<OrtCUDAProviderOptionsV2>(
        session, options, api.CreateCUDAProviderOptions, api.UpdateCUDAProviderOptions,
        api.SessionOptionsAppendExecutionProvider_CUDA_V2, api.ReleaseCUDAProviderOptions);
  }
  return session;
}

// ONNX Runtime maps files of weights, so that writing over one would change or crash its model. What it is handed, it
// copies. It must get all files or none, and links and other folders are left for it to judge.
Ort::Session start_session(const Ort::Env& environment, const std::string& model, const SessionPlan& plan) {
  auto options = session_options(plan, model);
  auto names = weight_files(model);
  const auto lies_beside = [&](const std::string& name) {
    std::error_code missing;
    return !name.contains('/') && fs::is_regular_file(fs::symlink_status(plan.folder / name, missing));
  };
  if (plan.folder.empty() || !std::ranges::all_of(names, lies_beside)) names.clear();
  std::list<std::string> contents;
  for (const auto& name : names) {
    std::string& bytes = contents.emplace_back(read_file(plan.folder / name, UINTMAX_MAX));
    options.AddExternalInitializersFromFilesInMemory({name}, {bytes.data()}, {bytes.size()});
  }
  return {environment, model.data(), model.size(), options};
}

// A GPU copies to and from pinned memory directly.
Ort::MemoryInfo host_memory(const Device& device) {
  if (device.name == "ort") return Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  return {"CudaPinned", OrtDeviceAllocator, device.number.value_or(0), OrtMemTypeCPUOutput};
}

class Session final : public Network {
 public:
  Session(const Ort::Env& environment, const std::string& model, SessionPlan wanted)
      : plan(std::move(wanted)),
        session(start_session(environment, model, plan)),
        memory(host_memory(plan.device)),
        allocator(session, memory) {
    for (size_t i = 0; i < session.GetOutputCount(); ++i)
      own_names.emplace_back(session.GetOutputNameAllocated(i, Ort::AllocatorWithDefaultOptions()).get());
    plan.output_names.resize(own_names.size());
    for (size_t i = 0; i < own_names.size(); ++i) {
      if (plan.output_names[i].empty()) plan.output_names[i] = own_names[i];
    }
  }

  std::unique_ptr<Request> create_request() override;
  [[nodiscard]] std::string precision() const override {
    return plan.device.name == "tensorrt" && !plan.full_precision ? "f16" : "as stored";
  }

  [[nodiscard]] std::vector<Tensor> outputs() const override {
    std::vector<Tensor> tensors;
    for (size_t i = 0; i < own_names.size(); ++i) {
      const auto type = session.GetOutputTypeInfo(i);
      if (type.GetONNXType() != ONNX_TYPE_TENSOR)
        throw ConfigError(Fault::invalid_model, "the output {} is not a tensor", own_names[i]);
      const auto stated = type.GetTensorTypeAndShapeInfo();
      Tensor& tensor = tensors.emplace_back(
          dense_tensor(plan.output_names[i], to_type(stated.GetElementType()), stated.GetShape(), nullptr));
      if (std::ranges::count(tensor.shape, -1) > 0) tensor.strides.clear();
    }
    return tensors;
  }

  SessionPlan plan;
  Ort::Session session;
  Ort::MemoryInfo memory;
  Ort::Allocator allocator;
  std::vector<std::string> own_names;
};

class SessionRequest final : public Request {
 public:
  explicit SessionRequest(Session& owner) : owner_(owner), binding_(owner.session) {
    for (const Input& input : owner.plan.inputs) {
      Tensor tensor =
          dense_tensor(input.name, to_type(input.type), input.shape, nullptr).with_layout(likely_layout(input.shape));
      if (tensor.type == ElementType::other)
        throw ConfigError(Fault::invalid_model, "the input {} has a type that Fovea cannot fill", input.name);
      tensor.data = memory_
                        .emplace_back(Ort::Value::CreateTensor(owner.allocator, input.shape.data(), input.shape.size(),
                                                               element_type(input)))
                        .GetTensorMutableData<std::byte>();
      std::memset(tensor.data, 0, tensor.extent());
      stored_.push_back(tensor);
    }
    inputs_ = owner.plan.as_is ? stored_ : picture_first(stored_);
  }

  const std::vector<Tensor>& inputs() override { return inputs_; }

  const std::vector<Tensor>& run(int count, const Placement& /*placement*/) override {
    options_.UnsetTerminate();
    guarded(Fault::failed, "the model failed", [&] { infer(count); });
    return outputs_;
  }

  void cancel() override { options_.SetTerminate(); }

 private:
  static ONNXTensorElementDataType element_type(const Input& input) {
    return static_cast<ONNXTensorElementDataType>(input.type);
  }

  void infer(int count) {
    const SessionPlan& plan = owner_.plan;
    for (size_t i = 0; i < stored_.size(); ++i) {
      Shape shape = stored_[i].shape;
      if (plan.batched[i]) shape[0] = count;
      binding_.BindInput(stored_[i].name.c_str(),
                         Ort::Value::CreateTensor(owner_.memory, stored_[i].data, stored_[i].extent(), shape.data(),
                                                  shape.size(), element_type(plan.inputs[i])));
    }
    values_.clear();
    binding_.ClearBoundOutputs();  // their shapes may change
    for (const auto& name : owner_.own_names) binding_.BindOutput(name.c_str(), owner_.memory);
    owner_.session.Run(options_, binding_);
    binding_.SynchronizeOutputs();
    values_ = binding_.GetOutputValues();
    outputs_.clear();
    for (Ort::Value& value : values_) {
      const auto made = value.GetTensorTypeAndShapeInfo();
      outputs_.push_back(dense_tensor(plan.output_names[outputs_.size()], to_type(made.GetElementType()),
                                      made.GetShape(), value.GetTensorMutableRawData()));
    }
  }

  Session& owner_;
  std::vector<Ort::Value> memory_;
  std::vector<Tensor> stored_;  // in the file's order
  std::vector<Tensor> inputs_;
  Ort::IoBinding binding_;
  Ort::RunOptions options_;
  std::vector<Ort::Value> values_;
  std::vector<Tensor> outputs_;
};

std::unique_ptr<Request> Session::create_request() {
  return guarded(Fault::failed, "cannot get memory for the model",
                 [&] { return std::make_unique<SessionRequest>(*this); });
}

}  // namespace

std::unique_ptr<Network> open_session(const Ort::Env& environment, const std::string& model, SessionPlan plan) {
  return std::make_unique<Session>(environment, model, std::move(plan));
}

std::string gist(const std::string& message) {
  auto words = split(message, " \n");
  std::erase_if(words, [](const std::string& word) {
    return word.contains("::") || word.contains(".cc:") || word.contains(".h:");
  });
  return fmt::format("{:.300}", fmt::to_string(fmt::join(words, " ")));
}

}  // namespace fovea::onnx
