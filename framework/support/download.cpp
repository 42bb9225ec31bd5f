#include "framework/support/download.hpp"

#include <curl/curl.h>

#include <memory>
#include <ostream>

#include "framework/support/error.hpp"

namespace fovea {
namespace {

constexpr size_t largest_download = size_t{1} << 30;

size_t append(char* data, size_t /*one*/, size_t count, void* destination) noexcept {
  auto& bytes = *static_cast<std::string*>(destination);
  if (bytes.size() + count > largest_download) return 0;
  bytes.append(data, count);
  return count;
}

}  // namespace

void download(const std::string& url, const std::string& digest, const fs::path& target) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(), curl_easy_cleanup);
  std::string bytes;
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_CONNECTTIMEOUT, 5L);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_TIME, 20L);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, append);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &bytes);
  const CURLcode code = curl_easy_perform(curl.get());

  const auto shown = url.substr(url.rfind('@') + 1);  // a mirror may need a password
  if (code == CURLE_HTTP_RETURNED_ERROR) {
    long status = 0;
    curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
    throw Error("cannot download {}: HTTP status {}", shown, status);
  }
  if (code != CURLE_OK) throw Error("cannot download {}: {}", shown, curl_easy_strerror(code));
  if (const auto found = sha256(bytes); found != digest) {
    throw Error("{} is not the expected file: its SHA-256 is {}, not {}", shown, found, digest);
  }
  write_file(target, [&](std::ostream& file) { file << bytes; });
}

}  // namespace fovea
