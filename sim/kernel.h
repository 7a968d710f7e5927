#pragma once

#include <chrono>
#include <cstdint>
#include <queue>
#include <stdexcept>
#include <vector>

namespace spillway::sim {

/// A moment or a span of simulated time. An integer, so that ties are exact.
using Time = std::chrono::duration<std::int64_t, std::micro>;

inline constexpr Time kNever = Time::max();

/// The clock's range, about 31,000 years. Any two times within it can be added.
inline constexpr double kMaxSeconds = 1e12;

struct ClockOverflow : std::overflow_error {
  ClockOverflow() : std::overflow_error{"the simulated time passes 31,000 years"} {}
  /// Out of line, so that what checks for it stays small enough to be inlined.
  [[noreturn, gnu::noinline]] static void raise() { throw ClockOverflow{}; }
};

/// `seconds` after `start`, rounded down.
inline Time after(Time start, double seconds) {
  constexpr Time kLast{static_cast<std::int64_t>(kMaxSeconds * 1e6)};
  if (!(seconds <= kMaxSeconds) || start > kLast) ClockOverflow::raise();
  return start + Time{static_cast<std::int64_t>(seconds * 1e6)};
}

constexpr double to_seconds(Time time) { return static_cast<double>(time.count()) * 1e-6; }

/// Something that events are addressed to. It must outlive them.
class Actor {
 public:
  virtual void wake(std::uint64_t token) = 0;

 protected:
  ~Actor() = default;
};

/// The clock and the event queue. Events run in order of time, and within one time in the order they were scheduled.
/// Nothing is cancelled: an actor ignores an event that it no longer wants. Once warm, it does not allocate.
class Kernel {
 public:
  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] Time next_time() const { return queue_.empty() ? kNever : queue_.top().time; }

  /// A time in the past means now.
  void schedule(Time time, Actor& actor, std::uint64_t token = 0) {
    queue_.push(Event{time < now_ ? now_ : time, sequence_++, &actor, token});
  }

  /// Runs events until there are none, or one calls stop().
  void run() {
    for (stopped_ = false; !stopped_ && !queue_.empty();) {
      const Event event = queue_.top();
      queue_.pop();
      now_ = event.time;
      event.actor->wake(event.token);
    }
  }
  void stop() { stopped_ = true; }

 private:
  struct Event {
    Time time;
    std::uint64_t sequence;
    Actor* actor;
    std::uint64_t token;
    bool operator>(const Event& other) const {
      return time != other.time ? time > other.time : sequence > other.sequence;
    }
  };

  std::priority_queue<Event, std::vector<Event>, std::greater<>> queue_;
  Time now_{0};
  std::uint64_t sequence_ = 0;
  bool stopped_ = false;
};

}  // namespace spillway::sim
