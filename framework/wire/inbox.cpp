#include "framework/wire/inbox.hpp"

#include "framework/image/still.hpp"
#include "framework/support/error.hpp"

namespace fovea::wire {

std::optional<Inbox::Delivery> Inbox::receive(Seconds patience) {
  const auto parts = socket_.receive(patience);
  if (parts.empty()) return std::nullopt;
  Receipt receipt;
  std::optional<Delivery> delivery;
  try {
    Still still = decode_still(parts[0]);
    if (still.count == 0 || (!names_.empty() && still.count != count_))
      throw Error("it is in the middle of {} stills, and not of {}", count_, still.count);
    count_ = still.count;
    if (still.name.empty()) {
      receipt = {{names_.begin(), names_.end()}, flaws_};
    } else if (names_.insert(still.name).second) {
      delivery = Delivery{still.name};
      delivery->picture = fovea::decode_still(std::move(still.data), still.name);
    }
  } catch (const Error& error) {
    delivery ? receipt.flaw = delivery->flaw = error.what() : receipt.refusal = error.what();
  }
  if (delivery && !delivery->flaw.empty()) flaws_ += delivery->flaw + '\n';
  socket_.send(encode(receipt));
  return delivery;
}

}  // namespace fovea::wire
