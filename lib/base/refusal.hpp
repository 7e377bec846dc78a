// A Refusal is an error that different options would avoid. The code that knows the user's command
// turns each of its remedies into a command to paste.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/errors.hpp"

namespace dlcache {

/// A change to the user's `dlcache build` command.
struct Remedy {
  /// This starts a sentence that ", run:" completes, such as "To keep the drawings".
  std::string purpose;
  /// Lists the options to set, by their names in `dlcache.build`. An empty value removes the
  /// option. Paths are absolute. The name "source" stands for SOURCE.
  std::map<std::string, std::string> options;

  bool operator==(const Remedy&) const = default;
};

/// A Refusal's message gives only the cause, and has no final full stop.
class Refusal : public Error {
 public:
  Refusal(const std::string& message, std::vector<Remedy> remedies)
      : Error(message), remedies_(std::move(remedies)) {}

  /// Remedies are printed in this order, so the likeliest comes last, at the end of the message.
  [[nodiscard]] const std::vector<Remedy>& remedies() const { return remedies_; }

 private:
  std::vector<Remedy> remedies_;
};

/// Throws a Refusal.
template <typename... Args>
[[noreturn]] void fail_with(std::vector<Remedy> remedies, fmt::format_string<Args...> message,
                            Args&&... args) {
  throw Refusal(fmt::format(message, std::forward<Args>(args)...), std::move(remedies));
}

/// Returns the error's remedies, or none if it is not a Refusal.
inline std::vector<Remedy> remedies_of(const Error& error) {
  const auto* refusal = dynamic_cast<const Refusal*>(&error);
  return refusal != nullptr ? refusal->remedies() : std::vector<Remedy>();
}

}  // namespace dlcache
