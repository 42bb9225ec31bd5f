#pragma once

#include <nanobind/nanobind.h>

#include <string>

#include "framework/config/settings.hpp"
#include "framework/model/model.hpp"

namespace fovea::python {

namespace nb = nanobind;

// Each is defined in the file of its name.
void bind_detector(nb::module_& module);
void bind_feed(nb::module_& module);
void bind_frames(nb::module_& module);
void bind_models(nb::module_& module);
void bind_results(nb::module_& module);
void offer_scripts();

// Lets other threads of Python run while it lasts.
class WithoutGil {
 public:
  WithoutGil() = default;
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

// A wait is cut into pieces of this length, with `check_signals` between them, so that Ctrl-C ends it.
inline constexpr Seconds wait_slice{0.05};
void check_signals();

// Keyword arguments come as JSON, and are read as a deployment's keys are.
Settings read_keywords(const std::string& json, const Keys& keys);

// To the logger "fovea". `level` is the name of one of its methods.
void log(const char* level, const std::string& message);
// The model's start-up line, as a warning if it holds assumptions.
void announce(const Model& model);

template <typename Items, typename Convert>
nb::tuple tuple_of(const Items& items, const Convert& convert) {
  nb::list all;
  for (const auto& item : items) all.append(convert(item));
  return nb::tuple(all);
}

// For the stubs.
template <typename T>
using TupleOf = nb::typed<nb::tuple, T, nb::ellipsis>;

}  // namespace fovea::python
