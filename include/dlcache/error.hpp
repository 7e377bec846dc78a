// A problem with data, a cache or the machine throws `Error`. A wrong argument throws
// std::invalid_argument, and an index past the end throws std::out_of_range.
#pragma once

#include <stdexcept>

namespace dlcache {

/// An Error's message names the file and the place in it, and says what to do.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace dlcache
