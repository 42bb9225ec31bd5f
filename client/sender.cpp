#include "client/sender.hpp"

#include <set>

#include "framework/image/playlist.hpp"
#include "framework/support/error.hpp"
#include "framework/support/limits.hpp"
#include "framework/support/text.hpp"
#include "framework/wire/message.hpp"
#include "framework/wire/socket.hpp"

namespace fovea {

const Keys& sender_keys() {
  static const Keys keys =
      Keys{{"timeout", Kind::duration, "60s", "How long to wait for the receiver to take a still", 0.1, 86'400}} +
      wire::client_keys();
  return keys;
}

SendOutcome send_stills(const fs::path& folder, const std::string& endpoint, const Settings& settings,
                        const std::function<void(const std::string&)>& flawed) {
  if (!fs::is_directory(folder)) throw ConfigError("{} is not a folder", folder.string());
  const Playlist stills = Playlist::of_stills(folder, {});
  wire::Socket socket(wire::Socket::Role::asker, endpoint, settings);
  const auto ask = [&](const std::string& name, std::string data) {
    socket.send(wire::encode(wire::Still{stills.frames(), name, std::move(data)}));
    const auto parts = socket.receive(Seconds(settings.number("timeout")));
    if (parts.empty())
      throw Error("{} gave no answer in {}; {}", endpoint, settings.text("timeout"),
                  name.empty() ? "nothing listens there, it has finished, or the keys differ"
                               : "sending again goes on where it stopped");
    auto receipt = wire::decode_receipt(parts[0]);
    if (!receipt.refusal.empty()) throw Error("{} refuses: {}", endpoint, receipt.refusal);
    return receipt;
  };
  const auto before = ask("", "");
  const std::set<std::string> had(before.names.begin(), before.names.end());
  const auto is_had = [&](const Playlist::Entry& still) { return had.contains(as_utf8(still.name)); };
  if (std::ranges::count_if(stills.entries(), is_had) != std::ssize(had))
    throw Error("{} is in the middle of another folder's stills", endpoint);
  SendOutcome outcome;
  for (const auto& flaw : split(before.flaw, "\n")) {
    flawed(flaw);
    ++outcome.unreadable;
    --outcome.had;
  }
  for (const auto& still : stills.entries()) {
    if (is_had(still)) {
      ++outcome.had;
      continue;
    }
    std::string data;  // one that cannot be read goes empty, so that the receiver counts it
    std::string flaw;
    try {
      data = read_file(still.path, limits::message_bytes - 10'000);
    } catch (const Error& error) {
      flaw = error.what();
    }
    const auto receipt = ask(still.name, std::move(data));
    ++(receipt.flaw.empty() ? outcome.sent : outcome.unreadable);
    if (!receipt.flaw.empty()) flawed(flaw.empty() ? receipt.flaw : flaw);
  }
  return outcome;
}

}  // namespace fovea
