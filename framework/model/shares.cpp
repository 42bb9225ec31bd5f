#include "framework/model/shares.hpp"

#include <algorithm>

#include <utility>
#include "framework/support/error.hpp"

namespace fovea {
namespace {

// A group can save this many seconds of its earnings, or what it earns while it waits for two long tasks.
constexpr double usual_savings = 0.05;
constexpr double forgetting = 0.98;  // of the longest task, with each other one

std::string terms(const Group& group) {
  return fmt::format("a share of {:g} {} borrowing", group.share, group.borrows ? "with" : "without");
}

}  // namespace

Shares::Account* Shares::join(const Group& group) {
  if (group == Group()) return nullptr;
  if (group.name.empty()) throw ConfigError("a group with a share needs a name");
  if (!(group.share >= 1 && group.share <= 100)) {
    throw ConfigError("the group '{}' has a share of {:g}; it must be from 1 to 100 percent", group.name, group.share);
  }
  std::erase_if(accounts_,
                [](const Account& account) { return account.members == 0 && account.credit >= usual_savings; });
  Account* own = nullptr;
  double total = group.share;
  for (Account& account : accounts_) {
    if (account.group.name == group.name) {
      own = &account;
    } else if (account.members > 0) {
      total += account.group.share;
    }
  }
  if (own != nullptr && own->members > 0 && own->group != group) {
    throw ConfigError("the group '{}' has {} here, but {} elsewhere", group.name, terms(group), terms(own->group));
  }
  if (total > 100 + 1e-6) {
    throw ConfigError("with the group '{}' the device's shares add up to {:g}; they may not exceed 100", group.name,
                      total);
  }
  if (own == nullptr) own = &accounts_.emplace_back(Account{.credit = usual_savings});
  own->group = group;
  ++own->members;
  return own;
}

void Shares::leave(Account* account) {
  if (account != nullptr) --account->members;
}

void Shares::advance(Clock::time_point now) {
  const double passed = Seconds(now - std::exchange(now_, now)).count();
  for (Account& account : accounts_) {
    account.credit = std::min(account.credit + (passed * (1 - (account.running / allowance(account)))),
                              std::max(usual_savings, 2 * longest_task_));
  }
}

std::optional<Shares::Claim> Shares::claim(const Account* account, int priority) {
  if (account == nullptr) return Claim{true, priority, false, 0};
  if (account->credit >= 0) return Claim{true, priority, true, account->credit};
  if (account->group.borrows) return Claim{false, priority, true, -account->borrowed};
  return std::nullopt;
}

std::optional<Clock::time_point> Shares::solvent_at(const Account& account) const {
  const double gain = 1 - (account.running / allowance(account));
  if (gain <= 1e-6) return std::nullopt;
  return now_ + std::chrono::ceil<std::chrono::microseconds>(Seconds(-account.credit / gain));
}

void Shares::start(Account* account, const Claim& claim) {
  if (account == nullptr) return;
  if (claim.by_right) {
    ++account->running;
  } else {
    // A group that has not borrowed for a while has saved up no right to.
    last_borrowed_ = account->borrowed = std::max(account->borrowed, last_borrowed_);
  }
}

void Shares::end(Account* account, const Claim& claim, Seconds took) {
  longest_task_ = std::max(took.count(), longest_task_ * forgetting);
  if (account == nullptr) return;
  if (claim.by_right) {
    --account->running;
  } else {
    account->borrowed += took.count() / allowance(*account);
  }
}

}  // namespace fovea
