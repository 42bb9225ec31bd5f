#include "postprocess/parts/ultralytics.hpp"

#include "framework/config/yaml.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"
#include "postprocess/parts/masks.hpp"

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
    throw ConfigError("it was exported for the task '{}', and this family decodes upright boxes only", task);
  }
  describe_ultralytics_input(graph, recipe);
  if (graph.meta("format") == ".tflite") {
    recipe.set("boxes", "fractions", assumed);
  } else if (graph.tensor(graph.outputs.at(0)).rank() == 3) {
    recipe.set("boxes", "pixels", recipe.origin("input.fit"));
  }
  if (graph.metadata.contains("kpt_shape")) {
    recipe.set("keypoint_shape", list_text(read_items(graph, "kpt_shape")), from_metadata);
  }
}

void describe_ultralytics_input(const Graph& graph, Settings& recipe) {
  const bool has_metadata = graph.metadata.contains("names") && graph.metadata.contains("stride");
  const char* origin = has_metadata ? from_metadata : assumed;
  recipe.set("input.order", "rgb", origin);
  recipe.set("input.scale", "1/255", origin);
  recipe.set("input.fit", "letterbox", origin);
  recipe.set("input.align", "center", origin);
  recipe.set("input.pad", "114", origin);
  if (has_metadata) describe_ultralytics_labels(graph, recipe);
}

void describe_ultralytics_labels(const Graph& graph, Settings& recipe) {
  if (graph.metadata.contains("names")) recipe.set("labels", list_text(read_items(graph, "names")), from_metadata);
  if (graph.free_size && graph.metadata.contains("imgsz")) {
    const auto height_first = read_items(graph, "imgsz");
    recipe.set("input.size", list_text({height_first.rbegin(), height_first.rend()}), from_metadata);
  }
}

bool is_ultralytics_detr(const Graph& graph) {
  return lower_case(graph.meta("description")).contains("detr");
}

Candidates::Details ultralytics_details(const Table& table, const std::optional<Table>& prototypes,
                                        const Recipe& recipe, Size input, int stride) {
  if (prototypes) {
    return
        [prototypes = *prototypes, weights = table.after(table.fields() - prototypes->fields()), input](
            int cell, Object& object) { object.mask = prototype_mask(prototypes, weights, cell, object.box, input); };
  }
  if (recipe.point_fields < 2) return {};
  return [points = table.after(table.fields() - recipe.keypoint_fields()), fields = recipe.point_fields, stride,
          to_input = to_input_pixels(recipe.boxes, input)](int cell, Object& object) {
    const auto [column, row] = cell_position(points, cell);
    const Affine map = stride == 0 ? to_input : Affine{2, 0, column, 0, 2, row}.then(Affine::scale(stride, stride));
    const Scores scores(stride != 0, 0.5);
    for (int field = 0; field < points.fields(); field += fields) {
      const auto [x, y] = map.point(points.at(cell, field), points.at(cell, field + 1));
      object.points.push_back({x, y, fields > 2 ? scores(points.at(cell, field + 2)) : 1});
    }
  };
}

}  // namespace fovea
