#include "framework/support/secrets.hpp"

#include <algorithm>
#include <array>

#include "framework/support/text.hpp"

namespace fovea {
namespace {

constexpr auto none = std::string::npos;

// A password that was typed as it is may hold anything, so it runs to the last @ before the next address.
void hide_logins(std::string& text) {
  for (size_t scheme = 0; (scheme = text.find("://", scheme)) != none;) {
    scheme += 3;
    const size_t first = text.find('@', scheme);
    if (first == none) return;
    const size_t at = text.rfind('@', text.find("://", first));
    const size_t colon = text.find(':', scheme);
    const size_t start = colon < at ? colon + 1 : scheme;
    text.replace(start, at - start, hidden);
    scheme = start;
  }
}

// The same where the scheme was forgotten.
void hide_bare_logins(std::string& text) {
  for (size_t at = 0; (at = text.find('@', at)) != none; ++at) {
    const size_t start = text.find_last_of(" \t\n", at) + 1;
    const size_t colon = text.find(':', start);
    if (colon > at || text.compare(colon, 3, "://") == 0) continue;
    text.replace(colon + 1, at - colon - 1, hidden);
    at = text.find('@', colon);
  }
}

void hide_values(std::string& text) {
  for (size_t equals = 0; (equals = text.find('=', equals)) != none;) {
    const size_t name_end = equals > 0 ? text.find_last_not_of(' ', equals - 1) + 1 : 0;
    const size_t start = name_end > 0 ? text.find_last_of(" \t\n", name_end - 1) + 1 : 0;
    const std::string_view word = std::string_view(text).substr(start, name_end - start);
    const bool in_query = word.find('?', word.find("://")) != none;
    const bool is_secret = is_secret_name(std::string(word.substr(word.find_last_of("?&;/=") + 1)));
    ++equals;
    if (!in_query && !is_secret) continue;
    if (!in_query) equals = std::min(text.find_first_not_of(' ', equals), text.size());
    const bool quoted = text[equals] == '"' || text[equals] == '\'';
    const size_t end = quoted ? text.find(text[equals], equals + 1) : text.find_first_of("& \t\n", equals);
    const size_t first = equals + (quoted ? 1 : 0);
    text.replace(first, end == none ? none : end - first, hidden);
  }
}

}  // namespace

bool is_secret_name(const std::string& name) {
  constexpr std::array endings{"password", "passwd", "pass", "pwd", "pw", "passphrase", "token", "secret"};
  return std::ranges::any_of(endings, [text = lower_case(name)](const char* ending) { return text.ends_with(ending); });
}

std::string hide_secrets(std::string text) {
  hide_logins(text);
  hide_bare_logins(text);
  hide_values(text);
  return text;
}

}  // namespace fovea
