#include "compiler/finished_parts.hpp"

#include <algorithm>

#include "base/arrays.hpp"
#include "compiler/replacement.hpp"
#include "sources/escape.hpp"
#include "store/advice.hpp"
#include "store/damage.hpp"

namespace dlcache {
namespace {

/// As `advise_parts`, with the options of any other part that is finished.
std::string advise_like_others(const Path& cache, std::span<const BuildPart> parts) {
  for (const BuildPart& other : pending_parts(cache)) {
    try {
      const Path path = other.in(cache);
      return advise_parts(cache, parse_manifest(read_manifest_text(path), path).build, parts);
    } catch (const Error&) {
      continue;
    }
  }
  return "run `dlcache build` again with --part " + name_parts(parts);
}

/// Returns N.
int check_complete(const Path& cache) {
  const std::vector<BuildPart> parts = pending_parts(cache);
  std::error_code error;
  if (parts.empty()) {
    fail("{} has no parts to merge{}. To build a part, run: dlcache build SOURCE CACHE --part K/N",
         quote(cache.native()),
         std::filesystem::exists(cache / kManifestName, error)
             ? ", so the cache in it was not changed. The parts were already merged, or were never "
               "built"
             : "");
  }
  const int count = parts.front().count;
  if (parts.back().count != count) {
    fail(
        "{} contains parts that were built with different values of N in --part K/N: {}. Delete "
        "the folders of the parts that you do not want, such as {}",
        quote(cache.native()), name_parts(parts), quote(parts.front().in(cache).native()));
  }
  std::vector<BuildPart> missing;
  for (BuildPart part{count, 0}; part.number < count; ++part.number) {
    if (!std::filesystem::exists(part.in(cache) / kManifestName, error)) {
      missing.push_back(part);
    }
  }
  if (!missing.empty()) {
    fail("{} is missing {} of its {} parts: {}. Before merging again, {}", quote(cache.native()),
         missing.size(), count, name_parts(missing), advise_like_others(cache, missing));
  }
  return count;
}

FinishedPart read_part(const Path& cache, BuildPart part) {
  FinishedPart finished{part, part.in(cache), {}, {}};
  try {
    finished.manifest = parse_manifest(read_manifest_text(finished.path), finished.path);
    Json record;
    JsonMembers(finished.manifest.build, "its manifest").required("part", record);
    JsonMembers members(record, "its manifest");
    finished.plan.walk(members);
  } catch (const std::exception& error) {
    fail("part {} of {} must be built again: {}. Before merging again, {}", part.name(),
         quote(cache.native()), without_advice(Error(error.what())),
         advise_like_others(cache, {&part, 1}));
  }
  return finished;
}

struct Explanation {
  /// The advice to run a command completes its last sentence.
  std::string text;
  /// Whether that command is for all parts, or only for those that differ from the rest.
  bool for_all_parts = true;
};

/// The most common value of `aspect`, or the first of those, is taken for the right one.
template <typename Aspect, typename Explain>
void check_alike(std::span<const FinishedPart* const> parts, const Aspect& aspect,
                 const Explain& explain) {
  std::map<std::string, std::vector<const FinishedPart*>> groups;
  for (const FinishedPart* part : parts) {
    groups[aspect(*part)].push_back(part);
  }
  if (groups.size() < 2) {
    return;
  }
  const auto usual = std::ranges::max_element(groups, {}, [](const auto& group) {
    return std::pair(group.second.size(), -group.second[0]->part.number);
  });
  std::vector<BuildPart> odd;
  const FinishedPart* example = nullptr;
  for (const FinishedPart* part : parts) {
    if (aspect(*part) != usual->first) {
      odd.push_back(part->part);
      example = example == nullptr ? part : example;
    }
  }
  const Path cache = example->path.parent_path().parent_path();
  const auto [text, all] = explain(*example, *usual->second[0]);
  fail("{} cannot be merged: {} {} not match part {}. {} {}", quote(cache.native()),
       (odd.size() > 1 ? "parts " : "part ") + name_parts(odd), odd.size() > 1 ? "do" : "does",
       usual->second[0]->part.name(), text,
       advise_parts(cache, usual->second[0]->manifest.build, all ? pending_parts(cache) : odd));
}

Json options_of(const FinishedPart& part) {
  return part.manifest.build.value("options", Json::object());
}

Explanation explain_options(const FinishedPart& odd, const FinishedPart& usual) {
  const auto show = [](const Json& value) { return value.is_null() ? "unset" : dump_json(value); };
  const Json changed = compare_options(options_of(usual), options_of(odd));
  std::string list;
  for (const auto& option : changed.items()) {
    list +=
        fmt::format("{}{} is {} instead of {}", list.empty() ? "" : "; ", option_flag(option.key()),
                    show(option.value()["now"]), show(option.value()["before"]));
  }
  return {fmt::format("In part {}, {}. To rebuild with the same options as the other parts,",
                      odd.part.name(), printable(list)),
          false};
}

Explanation explain_listing(const FinishedPart& odd, const FinishedPart& usual) {
  return {
      fmt::format("The files, labels, splits or mask colours that part {} found in {} differ from "
                  "those that part {} found in {}. To bring the parts up to date with the source,",
                  odd.part.name(), quote(odd.manifest.build.value("source", "")), usual.part.name(),
                  quote(usual.manifest.build.value("source", "")))};
}

Explanation explain_annotations(const FinishedPart& odd, const FinishedPart& usual) {
  return {fmt::format(
      "The annotations in {} were edited between the builds of parts {} and {}. Rebuilding reuses "
      "the compiled images. To bring the parts up to date,",
      quote(odd.manifest.build.value("source", "")), odd.part.name(), usual.part.name())};
}

std::string describe_fields(const FinishedPart& part) {
  std::string list;
  for (const Field& field : part.manifest.fields) {
    list += fmt::format("{}{} {} {}", list.empty() ? "" : ", ", quote(field.name),
                        name_of(field.dtype), describe_shape(field.shape));
  }
  return list;
}

Explanation explain_fields(const FinishedPart& odd, const FinishedPart& usual) {
  return {fmt::format(
      "The fields of part {} are {}, but those of part {} are {}. All images in a cache must have "
      "the same dtype and number of channels. Add --dtype and --channels to the command below, and",
      odd.part.name(), describe_fields(odd), usual.part.name(), describe_fields(usual))};
}

std::string describe_nodata(const FinishedPart& part) {
  const Json nodata = part.manifest.metadata.value("nodata", Json());
  return nodata.is_null() ? "none" : printable(dump_json(nodata));
}

Explanation explain_nodata(const FinishedPart& odd, const FinishedPart& usual) {
  return {fmt::format(
      "The nodata value of part {} is {}, but that of part {} is {}. A cache can have only one "
      "nodata value. Add --nodata to the command below, and",
      odd.part.name(), describe_nodata(odd), usual.part.name(), describe_nodata(usual))};
}

std::string describe_scale(const FinishedPart& part) {
  return printable(dump_json(part.manifest.metadata.value("target_scale", Json())));
}

Explanation explain_scale(const FinishedPart& odd, const FinishedPart& usual) {
  return {
      fmt::format("The targets of part {} have a scale of {}, but those of part {} have a scale of "
                  "{}. All targets in a cache must have the same scale. Fix those files, and",
                  odd.part.name(), describe_scale(odd), usual.part.name(), describe_scale(usual))};
}

}  // namespace

std::string advise_parts(const Path& cache, const Json& build, std::span<const BuildPart> parts) {
  return fmt::format("run{}:\n  {}",
                     parts.size() > 1 ? " this for each of the parts " + name_parts(parts) : "",
                     with_option(rebuild_command(build, cache), "part", parts[0].name()));
}

std::vector<FinishedPart> read_finished_parts(const Path& cache) {
  const int count = check_complete(cache);
  std::vector<FinishedPart> parts;
  parts.reserve(static_cast<std::size_t>(count));
  std::vector<const FinishedPart*> compared;
  compared.reserve(parts.capacity());
  for (int number = 0; number < count; ++number) {
    compared.push_back(&parts.emplace_back(read_part(cache, {count, number})));
  }
  check_alike(
      compared, [](const FinishedPart& part) { return dump_json(options_of(part)); },
      explain_options);
  check_alike(
      compared, [](const FinishedPart& part) { return part.plan.listing; }, explain_listing);
  check_alike(
      compared, [](const FinishedPart& part) { return part.plan.annotations; },
      explain_annotations);
  std::erase_if(compared, [](const FinishedPart* part) { return part->manifest.shards.empty(); });
  check_alike(compared, describe_fields, explain_fields);
  check_alike(compared, describe_nodata, explain_nodata);
  check_alike(compared, describe_scale, explain_scale);
  for (std::size_t i = 1; i < parts.size(); ++i) {
    if (parts[i - 1].plan.stop != parts[i].plan.start) {
      fail(
          "{} cannot be merged: part {} ends before image {}, but part {} starts with image {}. An "
          "image must have changed between the two builds. To build both parts again, {}",
          quote(cache.native()), parts[i - 1].part.name(), parts[i - 1].plan.stop,
          parts[i].part.name(), parts[i].plan.start,
          advise_parts(cache, parts[i].manifest.build,
                       std::array{parts[i - 1].part, parts[i].part}));
    }
  }
  return parts;
}

}  // namespace dlcache
