#pragma once

#include <coroutine>
#include <utility>

namespace spillway::sim {

/// A coroutine that may wait, and that another may call with `co_await`. Why it waits, and when to resume it, is its
/// owner's affair. The default one is empty, and does nothing.
///
/// Calls and returns bounce through `resume`. Symmetric transfer would be shorter, but g++ 12 overflows the stack with
/// it at -O0 and under AddressSanitizer.
class [[nodiscard]] Routine {
 public:
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;

  struct promise_type {
    promise_type* outermost = this;
    Handle innermost = Handle::from_promise(*this);  ///< kept by the outermost routine: the one that runs next
    Handle caller;

    Routine get_return_object() const { return Routine{innermost}; }
    static std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() const noexcept {
      outermost->innermost = caller;
      return {};
    }
    static void return_void() {}
    static void unhandled_exception() { throw; }
  };

  Routine() = default;
  Routine(Routine&& other) noexcept : handle_{std::exchange(other.handle_, {})} {}
  Routine& operator=(Routine&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Routine() {
    if (handle_) handle_.destroy();
  }

  [[nodiscard]] bool done() const { return !handle_ || !handle_.promise().innermost; }

  /// Runs until it has returned, or until it or a routine that it called waits.
  void resume() const {
    const Handle& innermost = handle_.promise().innermost;
    for (Handle last; innermost && innermost != last;) (last = innermost).resume();
  }

  [[nodiscard]] bool await_ready() const { return !handle_; }
  void await_suspend(Handle caller) const {
    handle_.promise().caller = caller;
    handle_.promise().outermost = caller.promise().outermost;
    caller.promise().outermost->innermost = handle_;
  }
  static void await_resume() {}

 private:
  explicit Routine(Handle handle) : handle_{handle} {}
  Handle handle_;
};

}  // namespace spillway::sim
