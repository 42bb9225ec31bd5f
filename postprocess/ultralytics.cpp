#include "postprocess/ultralytics.hpp"

#include "framework/config/yaml.hpp"
#include "framework/support/error.hpp"

namespace fovea {
namespace {

// The values are Python literals, which YAML reads as well.
std::vector<std::string> read_items(const Graph& graph, const std::string& key) {
  try {
    return yaml_list(YAML::Load(graph.meta(key)));
  } catch (const std::runtime_error& error) {
    throw ConfigError("its metadata '{}' cannot be read: {}", key, error.what());
  }
}

}  // namespace

void describe_ultralytics(const Graph& graph, Settings& recipe) {
  if (const auto task = graph.meta("task"); task == "obb" || task == "classify") {
    throw ConfigError("it was exported for the task '{}', and Fovea decodes upright boxes only", task);
  }
  const bool has_metadata = graph.metadata.contains("names") && graph.metadata.contains("stride");
  const char* origin = has_metadata ? from_metadata : assumed;
  recipe.set("input.order", "rgb", origin);
  recipe.set("input.scale", "1/255", origin);
  recipe.set("input.fit", "letterbox", origin);
  recipe.set("input.align", "center", origin);
  recipe.set("input.pad", "114", origin);
  if (graph.meta("format") == ".tflite") {
    recipe.set("boxes", "fractions", assumed);
  } else if (graph.tensor(graph.outputs.at(0)).rank() == 3) {
    recipe.set("boxes", "pixels", origin);
  }
  if (!has_metadata) return;

  recipe.set("labels", list_text(read_items(graph, "names")), from_metadata);
  if (graph.metadata.contains("kpt_shape")) {
    recipe.set("keypoint_shape", list_text(read_items(graph, "kpt_shape")), from_metadata);
  }
  if (graph.free_size && graph.metadata.contains("imgsz")) {
    const auto height_first = read_items(graph, "imgsz");
    recipe.set("input.size", list_text({height_first.rbegin(), height_first.rend()}), from_metadata);
  }
}

}  // namespace fovea
