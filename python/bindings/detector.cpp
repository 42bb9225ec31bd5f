#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "framework/image/still.hpp"
#include "postprocess/analyser.hpp"
#include "python/bindings/module.hpp"
#include "python/bindings/results.hpp"

namespace fovea::python {
namespace {

using namespace nb::literals;

void construct(Analyser* self, const std::string& keywords) {
  {
    const WithoutGil released;
    const Settings settings = read_keywords(keywords, analyser_keys());
    if (settings.has("objects")) throw ConfigError("`objects` needs an earlier model; use a deployment");
    new (self) Analyser(settings);
  }
  announce(*self->model());
}

Frame analyse(Analyser& analyser, Image still, const std::string& file) {
  const auto image = std::make_shared<const Image>(std::move(still));
  Frame frame{.has_picture = true, .image = image, .own_image = image};
  const WithoutGil released;
  frame.result = analyser.analyse(*image);
  frame.result.file = file;
  frame.result.utc = std::chrono::system_clock::now();
  return frame;
}

Frame on_array(Analyser& analyser, nb::handle array, const std::optional<std::string>& colours) {
  return analyse(analyser, take_image(array, colours ? &colour_named(*colours) : nullptr), "");
}

Frame on_file(Analyser& analyser, const nb::bytes& name) {
  const std::string file(name.c_str(), name.size());
  Image still = [&] {
    const WithoutGil released;
    return load_still(file);
  }();
  return analyse(analyser, std::move(still), fs::path(file).filename());
}

}  // namespace

void bind_detector(nb::module_& module) {
  nb::class_<Analyser>(module, "Analyser")
      .def("__init__", construct, "keywords"_a)
      .def("on_array", on_array, "array"_a.none(), "colours"_a.none())
      .def("on_file", on_file, "file"_a);
}

}  // namespace fovea::python
