#pragma once

#include <memory>
#include <string>
#include <vector>

#include "framework/config/settings.hpp"
#include "framework/result/result.hpp"

namespace fovea {

const Keys& gallery_keys();

// The embeddings of a folder of named pictures.
class Gallery {
 public:
  // `settings` has the keys of an analyser and of a gallery. Null if they name none. Callers with the same settings and
  // files share one. Throws ConfigError, naming the picture that cannot be used.
  static std::shared_ptr<const Gallery> open(const Settings& settings);

  explicit Gallery(const Settings& settings);

  // Gives findings that have an embedding the nearest name, if that is near enough.
  void name(Findings& found) const;

 private:
  struct Entry {
    std::string name;
    std::vector<float> values;
  };

  std::vector<Entry> entries_;
  float least_likeness_;
};

}  // namespace fovea
