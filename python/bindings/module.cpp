#include "python/bindings/module.hpp"

#include <nanobind/stl/string.h>
#include <unistd.h>

#include "framework/config/yaml.hpp"
#include "framework/runtime/net.hpp"
#include "framework/support/secrets.hpp"

namespace fovea::python {
namespace {

struct Exceptions {
  nb::handle error;
  nb::handle config_error;
};

void translate(const std::exception_ptr& thrown, void* payload) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const auto& types = *static_cast<Exceptions*>(payload);
    const nb::handle type = dynamic_cast<const ConfigError*>(&error) != nullptr ? types.config_error : types.error;
    PyErr_Format(type.ptr(), "%s", hide_secrets(error.what()).c_str());
  }
}

void bind_errors(nb::module_& module) {
  static Exceptions types;
  types.error =
      PyErr_NewExceptionWithDoc("fovea._native.Error", "A failure while running.", PyExc_RuntimeError, nullptr);
  types.config_error = PyErr_NewExceptionWithDoc(
      "fovea._native.ConfigError", "A mistake in what was asked for, which trying again cannot mend.",
      nb::make_tuple(types.error, nb::handle(PyExc_ValueError)).ptr(), nullptr);
  module.attr("Error") = types.error;
  module.attr("ConfigError") = types.config_error;
  nb::register_exception_translator(translate, &types);
}

}  // namespace

// When a program ends, Python unwinds each daemon thread that asks for the GIL, which no destructor may let pass.
WithoutGil::~WithoutGil() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    for (;;) pause();
  }
}

void check_signals() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

Settings read_keywords(const std::string& json, const Keys& keys) {
  const YamlFile file(json, "argument", {});
  Settings settings(keys);
  for (auto member : file.members(file.root())) {
    member.place = "argument " + (member.key == "file" ? "model" : member.key);
    const Key* key = settings.find_key(member.key);
    const bool is_bare = member.value.IsScalar() && member.value.Tag() != "!";  // JSON quotes all text
    if (is_bare && key != nullptr && key->kind == Kind::path)
      throw ConfigError("{}: expected a path or None", member.place);
    file.read(member, settings);
  }
  return settings;
}

void log(const char* level, const std::string& message) {
  const auto text = nb::steal(PyUnicode_DecodeFSDefault(hide_secrets(message).c_str()));
  nb::module_::import_("logging").attr("getLogger")("fovea").attr(level)("%s", text);
}

void announce(const Model& model) {
  const auto summary = model.summary();
  log(summary.contains("; assumed: ") ? "warning" : "info", summary);
  if (const auto flaw = model.flaw(); !flaw.empty()) log("warning", flaw);
}

}  // namespace fovea::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace fovea::python;
  nb::set_leak_warnings(false);  // users' stages, and what they hold, last until the process ends
  module.attr("VERSION") = fovea::version();
  bind_errors(module);
  bind_results(module);
  bind_models(module);
  bind_detector(module);
  bind_frames(module);
  bind_feed(module);
  offer_scripts();
}
