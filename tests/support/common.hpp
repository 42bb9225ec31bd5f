#pragma once

#include <gmock/gmock.h>

#include <string>

#include "framework/image/geometry.hpp"
#include "framework/model/recipe.hpp"
#include "framework/result/result.hpp"
#include "framework/support/error.hpp"
#include "framework/support/files.hpp"

namespace fovea {

inline void PrintTo(const Box& box, std::ostream* out) {  // NOLINT(readability-identifier-naming): GoogleTest's name
  *out << fmt::format("[{}, {}, {}, {}]", box.left, box.top, box.right, box.bottom);
}

inline auto is_near(const Box& box, float slack) {
  using testing::FloatNear;
  return testing::FieldsAre(FloatNear(box.left, slack), FloatNear(box.top, slack), FloatNear(box.right, slack),
                            FloatNear(box.bottom, slack));
}

inline auto is_object(const Box& box, float score, int class_id, float slack = 0.01) {
  using testing::Field;
  return testing::AllOf(Field(&Object::box, is_near(box, slack)),
                        Field(&Object::score, testing::FloatNear(score, 1e-3)), Field(&Object::class_id, class_id));
}

inline Recipe recipe_with(const std::map<std::string, std::string>& entries) {
  Settings settings(recipe_keys());
  for (const auto& [key, text] : entries) settings.set(key, text, "test");
  return Recipe(settings);
}

inline auto refuses(const std::string& words) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(words));
}

class Scratch : public ScratchFolder {
 public:
  fs::path write(const std::string& name, const std::string& bytes) {
    write_file(path() / name, [&](std::ostream& file) { file << bytes; });
    return path() / name;
  }
};

}  // namespace fovea
