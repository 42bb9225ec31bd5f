#include "tests/fuzz/parsers.hpp"

#include "framework/accuracy/mot_score.hpp"
#include "framework/accuracy/score.hpp"
#include "framework/config/yaml.hpp"
#include "framework/draw/painter.hpp"
#include "framework/image/resize.hpp"
#include "framework/image/still.hpp"
#include "framework/model/labels.hpp"
#include "framework/wire/message.hpp"
#include "pipelines/deployment.hpp"
#include "postprocess/families.hpp"

namespace fovea::test {
namespace {

constexpr Size picture_size{64, 64};
constexpr std::array<std::uint8_t, 3UL * picture_size.width * picture_size.height> black_pixels{};

std::string saved(const fs::path& name, std::string_view bytes) {
  static const ScratchFolder folder;
  const auto path = folder.path() / name;
  fs::create_directories(path.parent_path());
  fs::remove(path);  // ext4 syncs a file that is written over
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

void render(const FrameResult& result) {
  std::ignore = json_line(result);
  if (result.frame == no_frame) return;
  const Image picture = upright_video(bgr_image(black_pixels.data(), picture_size, 3L * picture_size.width), 64, true);
  static Painter painter;
  Canvas canvas(picture);
  painter.draw(canvas, result);
}

void decode_with(const Family& family, const Outputs& outputs, const Recipe& recipe) {
  std::ignore = family.count_classes(outputs, recipe);
  std::ignore = family.decode(outputs, recipe, family.usual_filter(recipe));
}

// A recipe says how to walk a tensor, so each family also reads the usual outputs with it.
void read_recipe(std::string_view bytes) {
  const YamlFile file(std::string(bytes), "model.yaml", {});
  Settings settings(recipe_keys());
  file.read_all(file.root(), settings);
  const Recipe recipe(settings);
  static const std::vector<std::vector<Shape>> layouts{
      {{1, 6, 84}},
      {{1, 84, 7}},
      {{1, 3, 8, 8}},
      {{1, 84, 4}, {1, 84, 3}},
      {{1, 21, 8, 8}, {1, 21, 4, 4}, {1, 21, 2, 2}},
      {{1, 4, 8, 8}, {1, 2, 8, 8}, {1, 4, 4, 4}, {1, 2, 4, 4}},
  };
  static std::vector<float> values(21UL * 64, 0.75F);
  for (const Family* family : all_families()) {
    if (family->name() != settings.text("family")) continue;
    for (const auto& shapes : layouts) {
      Outputs outputs{.input = picture_size};
      for (const Shape& shape : shapes)
        outputs.tensors.push_back(dense_tensor("output", ElementType::f32, shape, values.data()));
      try {
        decode_with(*family, outputs, recipe);
      } catch (const ConfigError&) {  // NOLINT(bugprone-empty-catch): most layouts are another family's
      }
    }
  }
}

// What starts with a brace is a source, as the API takes one.
void read_site(std::string_view bytes) {
  const bool is_request = bytes.starts_with('{');
  const Deployment site = read_deployment(saved("site.yaml", is_request ? "models: {people: yolox-nano}" : bytes));
  for (const auto& source : site.sources) std::ignore = pipeline_signature(site, source);
  if (is_request) return void(pipeline_signature(site, read_request("gate", std::string(bytes), site)));
  site.mistakes.throw_if_any();
  std::ignore = site.all_outputs();
  std::ignore = deployment_text(site);
}

// The first byte says what kind of message follows.
void read_message(std::string_view bytes) {
  if (bytes.starts_with('s')) return void(wire::decode_still(bytes.substr(1)));
  if (bytes.starts_with('r')) return void(wire::decode_receipt(bytes.substr(1)));
  const auto message = wire::decode_message(bytes.substr(!bytes.empty()));
  std::ignore = wire::encode(message);
  if (const auto* body = std::get_if<wire::Result>(&message.body)) render(body->result);
}

void score_labels(const std::map<std::string, std::string>& keys, const fs::path& log = {}) {
  static const fs::path still = saved("images/1.png", encode_bgr(black_pixels.data(), picture_size, ".png"));
  Settings settings(accuracy::data_set_keys(), keys);
  settings.set("images", still.parent_path().string(), "test");
  const auto truth = accuracy::read_data_set(settings).value_or(accuracy::DataSet());
  if (truth.kind != FindingKind::objects) return;
  const auto results = log.empty() ? truth.annotations : accuracy::read_coco_results(log, truth).objects;
  std::ignore = accuracy::score_voc(truth, results);
  std::ignore = accuracy::score_coco(truth, results, false);
  if (std::ranges::all_of(results, &accuracy::Annotation::has_mask))
    std::ignore = accuracy::score_coco(truth, results, true);
}

// The first line says what kind of file follows. After COCO's labels may come a line of "results", and those.
void read_label_file(std::string_view bytes) {
  const auto kind = std::string(bytes.substr(0, bytes.find('\n')));
  bytes.remove_prefix(std::min(bytes.size(), kind.size() + 1));
  const auto folder_of = [&](const char* name) { return fs::path(saved(name, bytes)).parent_path().string(); };
  if (kind == "names.txt" || kind == "names.yaml") {
    std::ignore = read_labels(Settings(recipe_keys(), {{"labels", saved(kind, bytes)}}));
  } else if (kind == "mot") {
    const auto rows = accuracy::read_mot_rows(saved("gt.txt", bytes));
    std::ignore = accuracy::score_tracks(rows, rows).shares();
  } else if (kind == "voc") {
    score_labels({{"voc", folder_of("voc/1.xml")}});
  } else if (kind == "yolo") {
    score_labels({{"yolo", folder_of("yolo/1.txt")}, {"names", "cat,dog"}});
  } else if (kind == "classes") {
    score_labels({{"class_list", saved("classes.csv", bytes)}});
  } else if (const size_t end = bytes.find("\nresults\n"); end != std::string_view::npos) {
    score_labels({{"coco", saved("coco.json", bytes.substr(0, end))}}, saved("log.json", bytes.substr(end + 9)));
  } else {
    score_labels({{"coco", saved("coco.json", bytes)}});
  }
}

// The bits of the first byte choose float records, blocks of keypoints and blocks of masks.
void read_records(std::string_view bytes) {
  const auto has = [&](unsigned bit) { return !bytes.empty() && (static_cast<unsigned char>(bytes[0]) & bit) != 0; };
  const auto type = has(1) ? ElementType::f32 : ElementType::i8;
  std::vector<char> records(bytes.begin() + (bytes.empty() ? 0 : 1), bytes.end());
  static std::vector<float> blocks(4UL * 4 * 4 * 6, 0.75F);
  Outputs outputs{{dense_tensor("boxes", type, {1, std::ssize(records) / type_size(type)}, records.data())},
                  picture_size};
  if (has(2)) outputs.tensors.push_back(dense_tensor("points", ElementType::f32, {4, 4, 4, 6}, blocks.data()));
  if (has(4)) outputs.tensors.push_back(dense_tensor("masks", ElementType::f32, {4, 4, 4, 3}, blocks.data()));
  static const Recipe recipe(Settings(recipe_keys(), {{"keypoint_shape", "2,3"}}));
  decode_with(horizon_rcnn_family(), outputs, recipe);
}

}  // namespace

std::string try_parser(const std::string& name, std::string_view bytes) {
  static const std::map<std::string, void (*)(std::string_view)> parsers{{"recipe", read_recipe},
                                                                         {"deployment", read_site},
                                                                         {"wire", read_message},
                                                                         {"labels", read_label_file},
                                                                         {"records", read_records}};
  try {
    parsers.at(name)(bytes);
    return {};
  } catch (const Error& refusal) {
    return refusal.what();
  }
}

}  // namespace fovea::test
