#include "base/errors.hpp"

#include <array>
#include <cerrno>
#include <system_error>

#include "base/file_error.hpp"

namespace dlcache {

void check_range(std::int64_t value, std::int64_t low, std::int64_t high, std::string_view name) {
  if (value < low || value > high) {
    reject("{} must be from {} to {}, not {}", name, low, high, value);
  }
}

void fail_errno(std::string_view action, const std::filesystem::path& path) {
  const int code = errno;
  const std::string cause = std::generic_category().message(code);
  throw FileError(fmt::format("cannot {} {}: {}", action, quote(path.native()), cause), path, code);
}

std::string quote(std::string_view text) { return fmt::format("{:?}", text); }

std::string human_bytes(std::uint64_t bytes) {
  constexpr std::array kUnits = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 999.5; ++unit) {
    amount /= 1000;
  }
  return fmt::format("{:.{}f} {}", amount, unit > 0 && amount < 99.95 ? 1 : 0, kUnits.at(unit));
}

}  // namespace dlcache
