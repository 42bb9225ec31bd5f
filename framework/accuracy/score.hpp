// How good a log of results is. All values are from 0 to 1, or -1 where there is nothing to measure.
#pragma once

#include <string>
#include <vector>

#include "framework/accuracy/formats.hpp"

namespace fovea::accuracy {

struct Figure {
  std::string name;
  double value;
};

struct ClassScore {
  std::string name;
  std::int64_t count = 0;  // of true objects, pictures or pixels
  std::vector<Figure> figures;
  std::vector<double>
      precisions;  // at an overlap of 0.5, for recalls from 0 to 1 in 100 steps; empty if there is no curve
};

// A picture that went badly.
struct Case {
  enum class Verdict : std::uint8_t { right, wrong, missed };
  struct Mark {
    Box box;
    std::string label;
    Verdict verdict;
  };

  int picture = 0;
  double loss = 0;
  std::string note;
  std::vector<Mark> marks;
  std::string wrong_pixels;  // as a PNG file
};

struct Score {
  std::string title;
  std::string prefix;   // of the figures' names, where several scores are listed together
  std::string counted;  // what a class's count is of
  std::vector<Figure> figures;
  std::vector<ClassScore> classes;  // those that occur
  std::vector<Case> worst;          // the worst first
};

// COCO's twelve figures, in their usual order. Masks are scored on the pictures whose objects all have one.
Score score_coco(const DataSet& truth, const std::vector<Annotation>& results, bool masks);

// Pascal VOC's mean AP: over all points as since 2010, and over eleven as in 2007.
Score score_voc(const DataSet& truth, const std::vector<Annotation>& results);

// The pictures with the most objects that are missed, or wrong, among the results that `fovea run` would keep.
std::vector<Case> worst_detections(const DataSet& truth, const std::vector<Annotation>& results);

Score score_top_k(const DataSet& truth, const fs::path& log);
Score score_maps(const DataSet& truth, const fs::path& folder);

// What the scorers share.

// Leaves the few cases with the highest loss above 0.
void keep_worst(std::vector<Case>& cases);

// The mean of the classes' figure at this index, over those that have one.
double class_mean(const std::vector<ClassScore>& classes, size_t figure);

// If `b` is a crowd, it may hold any number of objects, so `a` is measured by how much of it lies inside.
double box_overlap(const std::array<double, 4>& a, const std::array<double, 4>& b, bool crowd = false);

// The objects of one category in one picture.
struct Scene {
  std::vector<const Annotation*> truths;
  std::vector<const Annotation*> found;  // best first
};

// By category, and then by picture.
std::vector<std::map<int, Scene>> group_scenes(const DataSet& truth, const std::vector<Annotation>& results);

// The best precision that is still to come, at each right result of a ranked list.
class PrecisionCurve {
 public:
  PrecisionCurve(const std::vector<bool>& right, double truths);

  // At `steps` + 1 recalls from 0 to 1.
  [[nodiscard]] std::vector<double> sampled(int steps) const;
  [[nodiscard]] double sampled_mean(int steps) const;
  [[nodiscard]] double area() const;

 private:
  std::vector<double> precisions_;
  double truths_;
};

}  // namespace fovea::accuracy
