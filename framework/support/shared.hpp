#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace fovea {

// The one T of this identity, for as long as anyone holds it. The first caller's arguments make it.
template <typename T, typename... Arguments>
std::shared_ptr<T> shared_by(const std::string& identity, const Arguments&... arguments) {
  static std::recursive_mutex mutex;  // making one may make another, as when a decoder's script opens a model
  static std::map<std::string, std::weak_ptr<T>> all;
  const std::scoped_lock lock(mutex);
  std::erase_if(all, [](const auto& entry) { return entry.second.expired(); });
  auto held = all[identity].lock();
  if (held) return held;
  held = std::make_shared<T>(arguments...);
  all[identity] = held;
  return held;
}

}  // namespace fovea
