// One HTTP POST of JSON for each letter.
#include <curl/curl.h>

#include "framework/post/courier.hpp"
#include "framework/support/error.hpp"

namespace fovea {
namespace {

class Webhook final : public Route {
 public:
  explicit Webhook(const Settings& settings) {
    const auto& url = settings.text("url");
    const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
    char* host = nullptr;
    if (!(url.starts_with("http://") || url.starts_with("https://")) ||
        curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK ||
        curl_url_get(parsed.get(), CURLUPART_HOST, &host, 0) != CURLUE_OK) {
      throw ConfigError("{}: url: a webhook is an address that starts with http:// or https://",
                        settings.origin("url"));
    }
    name_ = fmt::format("the webhook at {}", host);  // its path is often a secret
    curl_free(host);
    const auto& token = settings.text("token");
    if (token.find_first_of("\r\n") != std::string::npos)
      throw ConfigError("{}: token: it has a line break", settings.origin("token"));
    headers_.reset(curl_slist_append(curl_slist_append(nullptr, "Content-Type: application/json"), "Expect:"));
    if (!token.empty()) curl_slist_append(headers_.get(), ("Authorization: Bearer " + token).c_str());
    if (settings.has("ca") && !fs::is_regular_file(settings.text("ca")))
      throw ConfigError("{}: ca: there is no file {}", settings.origin("ca"), settings.text("ca"));
    CURL* curl = curl_.get();
    curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers_.get());
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, 10L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, +[](char*, size_t /*one*/, size_t count, void*) { return count; });
    if (!settings.has("ca")) return;
    curl_easy_setopt(curl, CURLOPT_CAINFO, settings.text("ca").c_str());
    curl_easy_setopt(curl, CURLOPT_CAPATH, static_cast<const char*>(nullptr));  // Debian's has a default
  }

  [[nodiscard]] std::string name() const override { return name_; }

  // One at a time, so that the courier can stop between them.
  void deliver(std::deque<Letter>& letters) override {
    if (letters.empty()) return;
    curl_easy_setopt(curl_.get(), CURLOPT_POSTFIELDS, letters.front().json.c_str());
    if (const CURLcode code = curl_easy_perform(curl_.get()); code != CURLE_OK)
      throw Error("{}", curl_easy_strerror(code));
    long status = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
    const bool is_about_the_letter = status == 400 || status == 413 || status == 422;
    if (is_about_the_letter) throw ConfigError("HTTP status {}", status);
    if (status / 100 != 2) throw Error("HTTP status {}", status);
    letters.pop_front();
  }

 private:
  std::string name_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace

const Keys& webhook_keys() {
  static const Keys keys =
      Keys{
          {"url", Kind::secret, "", "The address to post to"},
          {"token", Kind::secret, "", "Sent as a bearer token"},
          {"ca", Kind::path, "", "The certificates to trust, in place of the system's"},
      } +
      courier_keys();
  return keys;
}

std::unique_ptr<Route> webhook_route(const Settings& settings) {
  return std::make_unique<Webhook>(settings);
}

}  // namespace fovea
