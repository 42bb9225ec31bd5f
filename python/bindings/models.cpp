// Models as their files have them, with the names that Horizon's pyeasy_dnn gives things.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <nanobind/stl/map.h>
#include <algorithm>

#include "python/bindings/forward.hpp"
#include "python/bindings/module.hpp"

namespace fovea::python {
namespace {

using namespace nb::literals;

struct Properties {
  Tensor tensor;

  [[nodiscard]] const char* type() const {
    if (!tensor.is_yuv()) return dtype_name(tensor.type);
    return tensor.layout == Layout::nv12 ? "NV12" : "NV21";
  }

  [[nodiscard]] const char* layout() const {
    if (tensor.layout == Layout::none) return "NONE";
    return tensor.layout == Layout::nhwc ? "NHWC" : "NCHW";
  }

  [[nodiscard]] TupleOf<int> shape() const {
    const Shape& own = tensor.shape;
    return tuple_of(tensor.is_yuv() ? Shape{own[0], 3, own[1] / 3 * 2, own[2]} : own, std::identity());
  }
};

Array buffer_of(const Held& held) {
  if (held.tensor.data != nullptr) return to_array(held);
  Shape shape = held.tensor.shape;
  std::ranges::replace(shape, -1, 0);
  if (held.tensor.is_yuv() && shape[0] == 1) shape.erase(shape.begin());
  return to_array(allocate("", held.tensor.type, shape));
}

template <typename T>
Array array_of(const std::vector<T>& values, ElementType type) {
  return to_array(hold(values, type, {std::ssize(values)}));
}

TupleOf<Held> described(const std::vector<Tensor>& tensors) {
  return tuple_of(tensors, [](Tensor tensor) {
    tensor.data = nullptr;
    return Held{std::move(tensor)};
  });
}

class RawModel {
 public:
  explicit RawModel(const Net& net) : net_(net), runs_(std::make_shared<Runs>(net)) {}

  [[nodiscard]] const Net& net() const { return net_; }
  [[nodiscard]] TupleOf<Held> outputs() const {
    return last_.is_valid() ? nb::tuple(last_) : nb::tuple(described(net_.outputs()));
  }
  [[nodiscard]] std::int64_t microseconds() const { return took_ / std::chrono::microseconds(1); }

  nb::tuple forward(nb::handle given, int core_mask, int priority) {
    if (core_mask < 0) throw ConfigError("core_id is {}; it is 0 for any core, or a mask of cores", core_mask);
    Placement placement{.priority = priority};
    for (unsigned core = 0; (static_cast<unsigned>(core_mask) >> core) != 0; ++core) {
      if ((static_cast<unsigned>(core_mask) >> core) % 2 == 1) placement.cores.push_back(static_cast<int>(core));
    }
    const auto is_list = [](nb::handle each) {
      return nb::isinstance<nb::list>(each) || nb::isinstance<nb::tuple>(each);
    };
    const nb::tuple items = is_list(given) ? nb::tuple(given) : nb::make_tuple(given);
    const auto to_tuple = [](const std::vector<Held>& tensors) { return tuple_of(tensors, std::identity()); };
    if (items.empty() || is_list(items[0])) return tuple_of(runs_->on_regions(items, placement), to_tuple);
    last_.reset();
    const auto started = Clock::now();
    nb::tuple outputs = to_tuple(runs_->on_arrays(items, placement));
    took_ = Clock::now() - started;
    last_ = outputs;
    return outputs;
  }

 private:
  Net net_;
  std::shared_ptr<Runs> runs_;
  nb::object last_;
  Clock::duration took_{};
};

TupleOf<RawModel> load(const std::vector<std::string>& files, const std::string& device,
                       const std::map<std::string, Shape>& shapes, bool full_precision) {
  const Pack pack = [&] {
    const WithoutGil released;
    return Pack::load_all(files, {device, shapes, full_precision});
  }();
  return tuple_of(pack.nets(), [](const Net& net) { return RawModel(net); });
}

}  // namespace

void bind_models(nb::module_& module) {
  nb::class_<Properties>(module, "TensorProperties", "What a tensor holds.")
      .def_prop_ro("tensor_type", &Properties::type, "'NV12', 'NV21', or else the same as `dtype`.")
      .def_prop_ro(
          "dtype", [](const Properties& self) { return dtype_name(self.tensor.type); }, "Such as 'float32'.")
      .def_prop_ro("layout", &Properties::layout, "'NCHW', 'NHWC' or 'NONE'.")
      .def_prop_ro("shape", &Properties::shape, "For NV12 it is (1, 3, h, w). A side that only a run tells is -1.")
      .def_prop_ro(
          "scale_data",
          [](const Properties& self) { return array_of(self.tensor.quantisation.scale, ElementType::f32); },
          nb::rv_policy::automatic, "real = (stored - zero point) * scale: none, one, or one for each channel.")
      .def_prop_ro(
          "zero_point_data",
          [](const Properties& self) { return array_of(self.tensor.quantisation.zero, ElementType::i32); },
          nb::rv_policy::automatic, "None means 0.")
      .def("__repr__", [](const Properties& self) {
        return fmt::format("<TensorProperties {} {} {}>", self.type(), self.layout(), nb::repr(self.shape()).c_str());
      });

  nb::class_<Held>(module, "Tensor", "An input or an output of a model.")
      .def_prop_ro(
          "name", [](const Held& self) { return self.tensor.name; }, "As in the model's file.")
      .def_prop_ro(
          "properties", [](const Held& self) { return Properties{self.tensor}; }, "Its type and shape.")
      .def_prop_ro("buffer", buffer_of, nb::rv_policy::automatic,
                   "Its numbers as stored, without scales. For an input, and before the first run, new zeros.")
      .def("__repr__", [](const Held& self) {
        return fmt::format("<Tensor {}: {}>", self.tensor.name, form_text(self.tensor.type, self.tensor.shape));
      });

  nb::class_<RawModel>(module, "Model", "Tensors in and tensors out. Several threads may run one at once.")
      .def_prop_ro(
          "name", [](const RawModel& self) { return self.net().name(); }, "As in its file, or the file's own.")
      .def_prop_ro(
          "inputs", [](const RawModel& self) { return described(self.net().inputs()); }, "What it takes.")
      .def_prop_ro("outputs", &RawModel::outputs, "What it gives, with the numbers of the last `forward` on arrays.")
      .def_prop_ro("estimate_latency", &RawModel::microseconds, "The microseconds that it took; 0 before the first.")
      .def("forward", &RawModel::forward, "arg"_a.none(), "core_id"_a = 0, "priority"_a = 0,
           nb::sig("def forward(self, arg: object, core_id: int = 0, priority: int = 0) -> tuple[typing.Any, ...]"),
           "Runs the model on an array, or on a list with one for each input, and gives a tuple of tensors.\n\n"
           "With a list of [image, (left, top, right, bottom)], it gives such a tuple for each region. `core_id` is\n"
           "0 for any core, 1 for the first, 2 for the second, and so on as a mask. `priority` is from 0 to 255.")
      .def("__repr__", [](const RawModel& self) { return fmt::format("<Model {}>", self.net().name()); });

  module.def("load", load, "files"_a, "device"_a, "shapes"_a, "full_precision"_a);
}

}  // namespace fovea::python
