#pragma once

#include "pipelines/report.hpp"

namespace fovea::cli {

// Draws a row for each source on the terminal, those in trouble first if not all fit. The cursor is left at its top,
// so that the next message or table takes its place.
void draw_status(std::vector<SourceReport> sources);

}  // namespace fovea::cli
