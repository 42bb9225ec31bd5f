#pragma once

#include <compare>
#include <list>
#include <optional>

#include "framework/model/placement.hpp"
#include "framework/support/system.hpp"

namespace fovea {

// The accounts of the groups on one device. A group earns its share of every second and pays for each core while it
// runs there. It can save only a little, so over any few seconds it stays within its share. The scheduler's lock
// guards all this, and the scheduler tells it the time.
class Shares {
 public:
  struct Account {
    Group group;
    int members = 0;
    int running = 0;      // tasks that it is paying for
    double credit = 0;    // in seconds of its own earnings
    double borrowed = 0;  // in the same unit; of two borrowers, the one with less goes first
  };

  // Of two tasks, the one with the greater claim starts first.
  struct Claim {
    bool by_right;  // and not by borrowing
    int priority;
    bool grouped;  // work outside all groups gets what they leave
    double owed;

    auto operator<=>(const Claim&) const = default;
  };

  explicit Shares(int cores) : cores_(cores) {}

  // Null for work outside all groups. Throws ConfigError if the group's members describe it otherwise, or if the
  // shares would add up to more than all.
  Account* join(const Group& group);
  static void leave(Account* account);

  // Call it before each of the following.
  void advance(Clock::time_point now);

  // Empty while the group must wait.
  [[nodiscard]] static std::optional<Claim> claim(const Account* account, int priority);
  // When a group that must wait may go on, unless one of its tasks ends before. Empty if not until one does.
  [[nodiscard]] std::optional<Clock::time_point> solvent_at(const Account& account) const;

  void start(Account* account, const Claim& claim);
  void end(Account* account, const Claim& claim, Seconds took);

 private:
  // The cores that a group may keep busy.
  [[nodiscard]] double allowance(const Account& account) const { return account.group.share / 100 * cores_; }

  int cores_;
  std::list<Account> accounts_;  // one outlasts its members until it has paid its debt
  Clock::time_point now_;
  double longest_task_ = 0;  // of late, in seconds
  double last_borrowed_ = 0;
};

}  // namespace fovea
