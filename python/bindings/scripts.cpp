#include "framework/model/scripts.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include "framework/tensor/convert.hpp"
#include "postprocess/parts/boxes.hpp"
#include "postprocess/parts/describe.hpp"
#include "python/bindings/module.hpp"
#include "python/bindings/results.hpp"

namespace fovea::python {
namespace {

// Calls `action` with fovea._scripts, from any thread. What Python raises becomes a `Thrown` of one line.
template <typename Thrown, typename Action>
auto in_python(const Action& action) {
  const nb::gil_scoped_acquire held;
  const auto helpers = nb::module_::import_("fovea._scripts");
  try {
    return action(helpers);
  } catch (const nb::python_error& error) {
    throw Thrown("{}", nb::cast<std::string>(helpers.attr("describe")(error.value(), error.traceback())));
  }
}

// Python keeps it until it ends, so whoever has it needs no GIL to let go.
nb::handle load(const std::string& function) {
  return in_python<ConfigError>([&](const auto& helpers) { return nb::handle(helpers.attr("load")(function).ptr()); });
}

class PythonFamily final : public BoxFamily {
 public:
  explicit PythonFamily(nb::handle function) : function_(function) {}

  [[nodiscard]] std::string_view name() const override { return "python"; }

  void describe(const Graph& /*graph*/, const Settings& /*stated*/, Settings& recipe) const override {
    assume(recipe, {{"input.order", "rgb"}, {"input.fit", "letterbox"}, {"input.scale", "0.00392157"}});
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& /*outputs*/, const Recipe& /*recipe*/) const override {
    return std::nullopt;
  }

 private:
  void collect(const Outputs& outputs, const Recipe& /*recipe*/, Candidates& found) const override {
    std::vector<Held> copies;
    for (const Tensor& output : outputs.tensors)
      convert(output.with_layout(Layout::none),
              copies.emplace_back(allocate(output.name, ElementType::f32, output.shape)).tensor);
    in_python<Error>([&](const auto& helpers) {
      const nb::dict arrays;
      for (const Held& copy : copies) arrays[copy.tensor.name.c_str()] = to_array(copy);
      const auto rows = nb::cast<nb::ndarray<const float, nb::shape<-1, 6>>>(
          helpers.attr("decode")(function_, arrays, nb::make_tuple(outputs.input.width, outputs.input.height)));
      for (size_t i = 0; i < rows.shape(0); ++i)
        found.add({rows(i, 0), rows(i, 1), rows(i, 2), rows(i, 3)}, rows(i, 4), to_class(rows(i, 5)));
    });
  }

  nb::handle function_;
};

class PythonScripts final : public Scripts {
 public:
  Stage stage(const std::string& function) override {
    return [called = load(function)](FrameResult result, std::optional<Image> picture) {
      const auto image = picture ? std::make_shared<const Image>(std::move(*picture)) : nullptr;
      return in_python<Error>([&](const auto& helpers) {
        const nb::object given = nb::cast(Frame{std::move(result), image != nullptr, image});
        helpers.attr("stage")(called, given);
        const Frame& frame = nb::cast<Frame&>(given);
        return frame.is_changed ? std::optional<Findings>(static_cast<const Findings&>(frame.result)) : std::nullopt;
      });
    };
  }

  const Family& decoder(const std::string& function) override {
    const nb::handle called = load(function);
    const std::scoped_lock lock(mutex_);
    return families_.try_emplace(called.ptr(), called).first->second;
  }

 private:
  std::mutex mutex_;
  std::map<PyObject*, PythonFamily> families_;
};

}  // namespace

void offer_scripts() {
  static PythonScripts scripts;
  provide_scripts(scripts);
}

}  // namespace fovea::python
