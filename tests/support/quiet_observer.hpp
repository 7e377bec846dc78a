// An observer for a build whose progress and notices no test looks at.
#pragma once

#include "compiler/options.hpp"

namespace dlcache::test {

class QuietObserver final : public Observer {
 public:
  void progress(std::string_view /*stage*/, std::int64_t /*done*/,
                std::int64_t /*total*/) override {}
  void notice(std::string_view /*text*/) override {}
};

}  // namespace dlcache::test
