#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace fovea {

// The one T of this identity, for as long as anyone holds it. The first caller's arguments make it.
template <typename T, typename... Arguments>
std::shared_ptr<T> shared_by(const std::string& identity, const Arguments&... arguments) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<T>> all;
  const std::scoped_lock lock(mutex);
  std::erase_if(all, [](const auto& entry) { return entry.second.expired(); });
  auto& slot = all[identity];
  auto held = slot.lock();
  if (!held) slot = held = std::make_shared<T>(arguments...);
  return held;
}

}  // namespace fovea
