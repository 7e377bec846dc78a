// A loader's place in its run, and its saved form. That is the same on every rank, and later
// releases must go on reading it.
#pragma once

#include <string>
#include <utility>

#include "loader/recipe.hpp"

namespace dlcache {

struct Bookmark {
  std::int64_t epoch = 0;
  /// Those of the epoch that were delivered.
  std::int64_t batches = 0;
  std::int64_t next_epoch = 1;

  static Bookmark at(std::int64_t epoch) { return {epoch, 0, epoch + 1}; }
};

std::string write_state(const Recipe& recipe, Bookmark bookmark);

/// With the seed. Throws std::invalid_argument, naming the difference, unless the recipe gives the
/// batches that the saved loader would have.
std::pair<Bookmark, std::uint64_t> read_state(std::string_view text, const Recipe& recipe);

}  // namespace dlcache
