// libfovea-python.so, which starts Python in a process that has none, such as `fovea run` or gst-launch-1.0.
#include <Python.h>
#include <dlfcn.h>

#include <cstdlib>
#include <memory>

#include "framework/model/scripts.hpp"
#include "framework/support/system.hpp"

namespace fovea {
namespace {

using Owned = std::unique_ptr<PyObject, decltype(&Py_DecRef)>;

// Finalising would hang or crash while other threads have state in the interpreter.
void finish_interpreter() {
  const PyGILState_STATE state = PyGILState_Ensure();
  PyRun_SimpleString("import fovea._scripts; fovea._scripts.finish()");
  PyGILState_Release(state);
}

void start_interpreter() {
  // Extension modules expect Python's symbols to be global.
  Dl_info library{};
  dladdr(reinterpret_cast<const void*>(&Py_IsInitialized), &library);
  dlopen(library.dli_fname, RTLD_LAZY | RTLD_GLOBAL | RTLD_NOLOAD);

  PyConfig config;
  PyConfig_InitPythonConfig(&config);
  config.install_signal_handlers = 0;
  config.buffered_stdio = 0;  // what a stage prints keeps its place among Fovea's own lines
  // Python looks this name up on PATH, and so finds an active virtual environment.
  const auto name = fmt::format("python{}.{}", PY_MAJOR_VERSION, PY_MINOR_VERSION);
  PyConfig_SetBytesString(&config, &config.program_name, name.c_str());
  const PyStatus status = Py_InitializeFromConfig(&config);
  PyConfig_Clear(&config);
  if (PyStatus_Exception(status) != 0) throw Error("{}", status.err_msg != nullptr ? status.err_msg : "it has exited");
  PyEval_SaveThread();
}

// Returns why it could not.
std::string import_package() {
  const Owned folder(PyUnicode_DecodeFSDefault((library_dir() / FOVEA_PACKAGES_FROM_LIBRARY).c_str()), Py_DecRef);
  PyList_Append(PySys_GetObject("path"), folder.get());
  if (Owned(PyImport_ImportModule("fovea._native"), Py_DecRef)) return {};
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  const std::array fetched{Owned(type, Py_DecRef), Owned(value, Py_DecRef), Owned(traceback, Py_DecRef)};
  const Owned text(PyUnicode_FromFormat("%A", value), Py_DecRef);
  return text ? PyUnicode_AsUTF8(text.get()) : "the package fovea cannot be imported";
}

}  // namespace

extern "C" void fovea_start_python() {
  static const bool is_own = Py_IsInitialized() == 0 && (start_interpreter(), true);
  const PyGILState_STATE state = PyGILState_Ensure();
  const std::string failure = import_package();
  PyGILState_Release(state);
  if (!failure.empty()) throw Error("{}", failure);
  [[maybe_unused]] static const bool finishes = is_own && std::atexit(finish_interpreter) == 0;
}

}  // namespace fovea
