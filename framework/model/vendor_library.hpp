#pragma once

#include <string>
#include <vector>

namespace fovea {

// A vendor's runtime, opened when it is first needed so that one build serves every machine. It stays loaded.
class VendorLibrary {
 public:
  struct Source {
    const char* variable;            // of the environment; if set, it lists the files in place of `files`
    std::vector<std::string> files;  // names for the system's loader, or paths
    std::string remedy;
    bool global = false;  // for libraries that use each other without saying so
  };

  // Throws ConfigError with the fault `no_device`.
  explicit VendorLibrary(const Source& source);

  // From the first file that has it, or null.
  [[nodiscard]] void* find(const char* name) const;
  // Throws as the constructor does if none has it.
  [[nodiscard]] void* require(const char* name) const;

 private:
  std::string names_;
  std::vector<void*> handles_;
};

// In a class with a VendorLibrary called `library`: a member that points to a function that `space` declares.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define FOVEA_IMPORT(member, space, function) \
  decltype(&space::function) member = reinterpret_cast<decltype(&space::function)>(library.require(#function))
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace fovea
