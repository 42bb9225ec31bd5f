#include "framework/zones/outline.hpp"

#include <algorithm>
#include <cmath>

#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

constexpr size_t most_outlines = 256;
constexpr size_t most_points = 1000;

Point corner(const std::vector<float>& points, size_t index, Size frame) {
  return {double{points[2 * index]} * frame.width, double{points[(2 * index) + 1]} * frame.height};
}

// The point in a system in which the edge runs from 0 to 1.
Point along(Point point, Point from, Point to) {
  return (point - from) * std::conj(to - from) / std::norm(to - from);
}

void check(const Outline& outline, bool is_line) {
  const auto& points = outline.points;
  if (is_line && points.size() != 4)
    throw ConfigError("a line has two points, each an x and a y, but it has {} numbers", points.size());
  if (!is_line && (points.size() < 6 || points.size() % 2 != 0 || points.size() > 2 * most_points)) {
    throw ConfigError("an area has 3 to {} points, each an x and a y, but it has {} numbers", most_points,
                      points.size());
  }
  for (const float value : points) {
    if (value < 0 || value > 1) throw ConfigError("{} is not from 0 to 1; points are fractions of the frame", value);
  }
  double extent = 0;
  const auto at = [&](size_t index) { return corner(points, index, {1, 1}) - corner(points, 0, {1, 1}); };
  for (size_t i = 1; i < points.size() / 2; ++i)
    extent += std::abs(is_line ? at(i) : (at(i) * std::conj(at(i - 1))).imag());
  if (extent < 1e-7) throw ConfigError("it has no {}", is_line ? "length" : "area");
}

}  // namespace

std::string class_word(const std::string& label) {
  auto word = lower_case(label);
  std::ranges::replace(word, ' ', '_');
  return word;
}

bool Outline::counts(const Object& object) const {
  return classes.empty() || object.is_among(classes) || std::ranges::count(classes, class_word(object.label)) > 0;
}

double Outline::room(double side, Size frame) const {
  double most = 0;
  for (const Point end :
       {Point(0, 0), Point(frame.width, 0), Point(0, frame.height), Point(frame.width, frame.height)}) {
    most = std::max(most, distance(end, frame) * (side > 0 ? 1 : -1));
  }
  return most;
}

double Outline::distance(Point point, Size frame) const {
  const size_t count = points.size() / 2;
  Point from = corner(points, count - 1, frame);
  if (count == 2)
    return along(point, corner(points, 0, frame), from).imag() * std::abs(from - corner(points, 0, frame));
  point = {std::clamp(point.real(), 0.5, frame.width - 0.5), std::clamp(point.imag(), 0.5, frame.height - 0.5)};
  const auto hugs = [](double a, double b, int side) {
    return std::max(a, b) < 0.005 * side || std::min(a, b) > 0.995 * side;
  };
  double nearest = std::pow(frame.width + frame.height, 2);
  bool inside = false;
  for (size_t i = 0; i < count; from = corner(points, i++, frame)) {
    const Point to = corner(points, i, frame);
    if ((from.imag() > point.imag()) != (to.imag() > point.imag())) {
      inside ^= point.real() < std::lerp(from.real(), to.real(), (point - from).imag() / (to - from).imag());
    }
    if (from == to || hugs(from.real(), to.real(), frame.width) || hugs(from.imag(), to.imag(), frame.height)) continue;
    nearest = std::min(nearest,
                       std::norm(point - from - ((to - from) * std::clamp(along(point, from, to).real(), 0.0, 1.0))));
  }
  return (inside ? 1 : -1) * std::sqrt(nearest);
}

bool Outline::spans(Point point, Size frame) const {
  const double share = along(point, corner(points, 0, frame), corner(points, 1, frame)).real();
  return share >= -1e-3 && share <= 1 + 1e-3;
}

std::vector<Outline> read_outlines(const Settings& settings, const std::string& key) {
  std::vector<Outline> outlines;
  for (const auto& [name, words] : settings.pairs(key)) {
    Outline& outline = outlines.emplace_back(Outline{name});
    for (const auto& word : words) {
      const auto number = to_number(word);
      number ? outline.points.push_back(static_cast<float>(*number)) : outline.classes.push_back(class_word(word));
    }
    try {
      if (outlines.size() > most_outlines) throw ConfigError("there may be {} in all", most_outlines);
      check(outline, key == "lines");
    } catch (const ConfigError& error) {
      throw ConfigError("{}: {}: {}: {}", settings.origin(key), key, name, error.what());
    }
  }
  return outlines;
}

}  // namespace fovea
