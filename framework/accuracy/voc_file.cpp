// Pascal VOC's XML: one file a picture. A box names its first and last pixels, counted from 1.
#include <pugixml.hpp>

#include "framework/accuracy/formats.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea::accuracy {
namespace {

constexpr std::uintmax_t largest_xml = 100'000'000;

Annotation read_object(const pugi::xml_node& object, const fs::path& path) {
  const auto side = [&](const char* name) {
    const auto number = to_number(object.child("bndbox").child_value(name));
    if (!number) throw ConfigError("{}: an object has no number for <{}>", path.string(), name);
    return *number;
  };
  const auto is_difficult = [](const pugi::xml_node& child) { return lower_case(child.name()) == "difficult"; };
  Annotation annotation{
      .box = {side("xmin") - 1, side("ymin") - 1, side("xmax") - side("xmin") + 1, side("ymax") - side("ymin") + 1},
      .difficult = object.find_child(is_difficult).text().as_bool()};
  if (annotation.box[2] <= 0 || annotation.box[3] <= 0)
    throw ConfigError("{}: a box ends before it starts", path.string());
  annotation.area = annotation.box[2] * annotation.box[3];
  return annotation;
}

}  // namespace

DataSet read_voc(const Settings& settings) {
  DataSet truth;
  const auto stills =
      settings.has("images") ? files_by_stem(settings.text("images")) : std::map<std::string, fs::path>();
  std::map<std::string, int> categories;
  for (const auto& [stem, path] : files_by_stem(settings.text("voc"), ".xml")) {
    const auto text = read_file(path, largest_xml);
    pugi::xml_document document;
    const auto parsed = document.load_buffer(text.data(), text.size(), pugi::parse_default | pugi::parse_trim_pcdata);
    const auto root = document.child("annotation");
    if (!parsed || !root) {
      throw ConfigError("{} is not a VOC annotation: {}", path.string(),
                        parsed ? "it has no <annotation>" : parsed.description());
    }
    // Files are often renamed after labelling, so the name inside comes second.
    const std::string file = stills.contains(stem)
                                 ? stills.at(stem).lexically_relative(settings.text("images")).string()
                                 : root.child_value("filename");
    const auto size = root.child("size");
    for (const auto& object : root.children("object")) {
      const std::string name = object.child_value("name");
      if (name.empty()) throw ConfigError("{}: an object has no <name>", path.string());
      const auto [category, added] = categories.emplace(plain_name(name), categories.size());
      if (added) truth.categories.push_back({json_string(name), name});
      auto& annotation = truth.annotations.emplace_back(read_object(object, path));
      annotation.picture = static_cast<int>(truth.pictures.size());
      annotation.category = category->second;
    }
    truth.pictures.push_back(
        {json_string(stem), file, {size.child("width").text().as_int(), size.child("height").text().as_int()}});
  }
  return truth;
}

}  // namespace fovea::accuracy
