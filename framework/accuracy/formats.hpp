// The files that labels and results come in. All of these throw ConfigError, naming the file and the cause.
#pragma once

#include "framework/accuracy/data_set.hpp"

namespace fovea::accuracy {

DataSet read_coco(const Settings& settings);
DataSet read_voc(const Settings& settings);
DataSet read_yolo(const Settings& settings);
DataSet read_class_list(const Settings& settings);
DataSet read_masks(const Settings& settings);

struct CocoResults {
  std::vector<Annotation> objects;
  bool has_boxes = true;  // all of them
  bool has_masks = true;
};

// An id that `truth` does not list is an error.
CocoResults read_coco_results(const fs::path& path, const DataSet& truth);

// A line of a class list: the name of a still, and what follows it.
struct ListedPicture {
  std::string place;  // "file:line"
  std::string file;
  std::string rest;
};
std::vector<ListedPicture> read_picture_list(const fs::path& path);

// The categories of the `names` key, numbered from 0; empty if it is not set.
std::vector<Category> named_categories(const Settings& settings);

// A row of numbers between commas, semicolons or blanks; with the latter two, a comma is a decimal one. Its errors do
// not name the file.
std::vector<double> read_numbers(std::string_view row);

// The files under a folder that have this ending in any letter case, or else are stills, by their path from the folder
// without the ending. Hidden ones are left out.
std::map<std::string, fs::path> files_by_stem(const fs::path& folder, std::string_view ending = {});

}  // namespace fovea::accuracy
