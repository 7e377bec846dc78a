#include "plan/sample_plan.hpp"

namespace dlcache {

std::string describe_sample(std::int64_t index, const Cache& cache, Record record) {
  std::string key;
  try {
    key = cache.key(record);
  } catch (const Error&) {
    key.clear();  // The damage being reported may have reached the keys too.
  }
  return fmt::format("sample {}{}", index, key.empty() ? "" : " (" + quote(key) + ")");
}

BatchPlan::BatchPlan(std::size_t plans, std::size_t branches, std::size_t stored_values)
    : samples_(plans), branches_(plans * branches), stored_values_(plans * stored_values) {
  for (std::size_t i = 0; i < plans; ++i) {
    samples_[i].branches = std::span(branches_).subspan(i * branches, branches);
    samples_[i].stored_values = std::span(stored_values_).subspan(i * stored_values, stored_values);
  }
}

}  // namespace dlcache
