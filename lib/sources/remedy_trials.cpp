#include "sources/remedy_trials.hpp"

#include <ranges>

#include "base/stopwatch.hpp"
#include "sources/skipping.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

using Open = std::function<void(const Request&)>;

constexpr auto kMaxTime = std::chrono::seconds(5);
/// How many refusals in a row are followed.
constexpr int kMaxDepth = 3;

struct OutOfTime : std::exception {};

std::vector<Remedy> follow_all(const std::vector<Remedy>& remedies, const Request& request,
                               const Open& open, int depth);

/// The remedy itself, or else its continuations. Unless `whole`, that is only the likeliest one.
std::vector<Remedy> follow(const Remedy& remedy, Request request, const Open& open, int depth,
                           bool whole) try {
  const std::optional<SourceOptions> options = with_remedy(request.options, remedy);
  if (!options || depth == kMaxDepth) {
    return {remedy};
  }
  request.options = *options;
  try {
    request.heartbeat();
    open(request);
    return {remedy};
  } catch (const Error& error) {
    check_storage(error);
    std::vector<Remedy> further = remedies_of(error);
    if (further.empty()) {
      return {remedy};
    }
    further.erase(further.begin(), whole ? further.begin() : further.end() - 1);
    further = follow_all(further, request, open, depth + 1);
    further[0].purpose = fmt::format("{}, you must make one more choice, because {}.\n{}",
                                     remedy.purpose, error.what(), further[0].purpose);
    for (Remedy& next : further) {
      next.options.insert(remedy.options.begin(), remedy.options.end());
    }
    return further;
  }
} catch (const OutOfTime&) {
  return {remedy};
} catch (const std::invalid_argument&) {
  return {remedy};  // The command will say which of the user's options does not go with it.
}

std::vector<Remedy> follow_all(const std::vector<Remedy>& remedies, const Request& request,
                               const Open& open, int depth) {
  std::vector<Remedy> followed;
  for (const Remedy& remedy : remedies | std::views::reverse) {
    const std::vector<Remedy> own = follow(remedy, request, open, depth, followed.empty());
    followed.insert(followed.begin(), own.begin(), own.end());
  }
  return followed;
}

}  // namespace

std::optional<SourceOptions> with_remedy(SourceOptions options, const Remedy& remedy) {
  std::size_t changed = 0;
  const auto change = [&](const char* name, auto& option, const auto& parse) {
    if (const auto found = remedy.options.find(name); found != remedy.options.end()) {
      ++changed;
      option.reset();
      if (!found->second.empty()) {
        option = parse(found->second);
      }
    }
  };
  change("format", options.format, [](const std::string& text) { return text; });
  change("label_type", options.label_type,
         [](const std::string& text) { return parse_name<LabelType>(text, "--label-type"); });
  change("mask_threshold", options.mask_threshold,
         [](const std::string& text) { return parse_number<int>(text); });
  for (const auto& [name, member] : kPathOptions) {
    change(name, options.*member, std::identity());
  }
  change("path_column", options.path_column, std::identity());
  change("label_column", options.label_column, std::identity());
  change("split_column", options.split_column, std::identity());
  change("label_separator", options.label_separator, std::identity());
  return changed == remedy.options.size() ? std::optional(options) : std::nullopt;
}

std::vector<Remedy> follow_remedies(const std::vector<Remedy>& remedies, Request request,
                                    const Open& open) {
  request.heartbeat = [heartbeat = request.heartbeat, end = Clock::now() + kMaxTime] {
    heartbeat();
    if (Clock::now() > end) {
      throw OutOfTime();
    }
  };
  return follow_all(remedies, request, open, 0);
}

}  // namespace dlcache
