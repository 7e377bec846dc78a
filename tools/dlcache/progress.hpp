// Shows progress and notices on standard error: a bar on a terminal, and plain lines otherwise.
#pragma once

#include <chrono>
#include <exception>
#include <string>

#include "compiler/options.hpp"

namespace dlcache::cli {

/// `Progress::progress` throws this after SIGINT, SIGTERM or SIGHUP, so that the work cleans up.
struct Interrupted : std::exception {
  explicit Interrupted(int number) : signal(number) {}

  int signal;
};

/// Returns text such as "0.4 s", "12 s" or "1 h 05 min".
std::string human_duration(double seconds);

class Progress final : public Observer {
 public:
  /// `unit` names what is counted. This installs handlers for SIGINT, SIGTERM and SIGHUP.
  Progress(bool quiet, std::string unit);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() override;

  void progress(std::string_view stage, std::int64_t done, std::int64_t total) override;
  void notice(std::string_view text) override;

  /// Returns the seconds since this object was made.
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - made_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;

  void erase_bar();

  bool quiet_;
  bool terminal_;
  std::string unit_;
  std::string stage_;
  Clock::time_point made_ = Clock::now();
  Clock::time_point last_call_ = made_;
  Clock::time_point started_;
  Clock::time_point next_;
  bool bar_shown_ = false;
  bool completed_ = false;
};

}  // namespace dlcache::cli
