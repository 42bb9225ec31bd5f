// Pictures with their true labels, from any of the usual formats.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "framework/config/settings.hpp"
#include "framework/model/recipe.hpp"
#include "framework/result/result.hpp"

namespace fovea::accuracy {

// The ids of pictures and categories are JSON: a number, or a text in quotes.
struct Picture {
  std::string id;
  std::string file;  // from the folder of pictures
  Size size;         // 0 if the labels do not say
  fs::path map;      // its true class map
};

struct Category {
  std::string id;
  std::string name;
  bool scored = true;
};

// A true or a found object, or the class of a whole picture. COCO computes in double precision.
struct Annotation {
  int picture = 0;  // these two are indices in the data set
  int category = 0;
  std::array<double, 4> box{};  // x, y, width and height
  double area = 0;
  double score = 0;
  bool crowd = false;
  bool difficult = false;
  std::vector<std::vector<double>> polygons;  // each x, y, x, y and so on
  std::optional<Rle> mask;

  [[nodiscard]] bool has_mask() const { return mask || !polygons.empty(); }
  [[nodiscard]] Box corners() const;
};

struct DataSet {
  FindingKind kind = FindingKind::objects;
  fs::path folder;  // of the pictures; may be empty if they need not be read
  std::vector<Picture> pictures;
  std::vector<Category> categories;
  std::vector<Annotation> annotations;
  bool numbered = false;    // the classes have no names, and are the model's by number
  bool foreground = false;  // there are two classes, and all that is not the second is the first

  [[nodiscard]] std::string name_of(int category) const;
  // Gives numbered classes a model's labels. Throws ConfigError if one that occurs is beyond the model's `classes`.
  void number_as(const Recipe& recipe, int classes);
  // Scores only these classes, given by name or id. Throws ConfigError for one that it does not have.
  void keep_only(const std::vector<std::string>& classes);
};

// One of `coco`, `voc`, `yolo`, `class_list` and `masks`, and what goes with them.
const Keys& data_set_keys();

// Empty if none of those keys is set. Throws ConfigError, naming the file and the cause, for labels that are not sound.
std::optional<DataSet> read_data_set(const Settings& settings);

// A class's name without letter case, ' ' and '_', and in COCO's word for it. Names that agree so are one class.
std::string plain_name(const std::string& name);

// The same without '-', WordNet's number and the synonyms after a comma. Names that agree so may be one class.
std::string loose_name(const std::string& name);

// Finds a data set's pictures by file name and its categories by label.
class Lookup {
 public:
  explicit Lookup(const DataSet& truth);

  // Throws ConfigError if there is none.
  [[nodiscard]] int picture(const std::string& file) const;
  [[nodiscard]] std::optional<int> category(const std::string& label, int class_id) const;
  // The same, by name alone.
  [[nodiscard]] std::optional<int> named(const std::string& label, int class_id) const;

  // Throws ConfigError if none of a model's labels, by class number, leads to a category that occurs, since that
  // could only score zero.
  void check_labels(const std::vector<std::string>& labels) const;

 private:
  const DataSet& truth_;
  std::multimap<std::string, int> pictures_;  // by the file's name, without its folders
  std::multimap<std::string, int> categories_;
  std::vector<bool> occurs_;
};

}  // namespace fovea::accuracy
