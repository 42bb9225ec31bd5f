#pragma once

#include <string>
#include <vector>

#include "framework/accuracy/score.hpp"

namespace fovea::accuracy {

// For each score a table of its classes, and then its figures, in percent.
std::string scores_text(const std::vector<Score>& scores);

// One object with all the figures, from 0 to 1, and "classes" with those of each class.
std::string scores_json(const std::vector<Score>& scores);

// One page that needs no other file, with the curves and the worst pictures.
std::string scores_html(const std::vector<Score>& scores, const DataSet& truth, const std::string& subject);

// Whether a file that starts so is such a page.
bool is_own_report(const std::string& start);

// "12.34", or "-" where there was nothing to measure.
std::string percent(double value);

}  // namespace fovea::accuracy
