#include "compiler/scan.hpp"

namespace dlcache {
namespace {

std::string describe_classes(const std::vector<std::string>& classes) {
  return fmt::format("in {} ({})", counted(classes.size(), "class", "classes"),
                     quote_all(classes, 4));
}

std::string describe_labels(const SourceSummary& found) {
  if (!found.classes.empty()) {
    return describe_classes(found.classes);
  }
  std::vector<std::string> names;
  std::ranges::transform(found.fields.paired, std::back_inserter(names), &Field::name);
  for (const auto& [field, from] : found.fields.all()) {
    if (from == SourceField::From::values || !found.fields.paired.empty()) {
      names.push_back(field.name);
    }
  }
  if (!names.empty()) {
    return plural(names.size(), "with the field ", "with the fields ") + quote_all(names, 4);
  }
  return found.fields.has_mask() ? "with masks" : "without labels";
}

std::string describe_schema(const std::vector<RecordField>& fields) {
  std::string list;
  for (const RecordField& declared : fields) {
    const Field& field = declared.field;
    list +=
        fmt::format("{}{}: {}", list.empty() ? "" : ", ", quote(field.name), name_of(field.kind));
    if (field.kind == Kind::array || field.kind == Kind::mask || field.kind == Kind::dense ||
        (field.kind == Kind::image && !declared.is_open)) {
      list += fmt::format(" {} {}", name_of(field.dtype), describe_shape(field.shape));
    }
    list += field.per_instance && field.kind != Kind::boxes ? " for each instance" : "";
  }
  return list;
}

}  // namespace

std::unique_ptr<Source> scan_source(const Path& path, const SourceOptions& options,
                                    Observer& observer) {
  std::int64_t entries = 0;
  auto source = open_source(path, options, [&] { observer.progress("scanning", ++entries, 0); });
  const SourceSummary& found = source->summary();
  const bool split =
      found.format == kSplitsFormat || found.splits != std::vector<std::string>{"train"};
  const std::string splits =
      split ? plural(found.splits.size(), ", in the split ", ", in the splits ") +
                  quote_all(found.splits)
            : "";
  observer.notice(is_python_object(options)
                      ? "reading " + found.description
                      : fmt::format("detected {} (--format {})", found.description, found.format));
  if (!found.image_folders.empty()) {
    observer.notice("reading the images in " + quote_all(found.image_folders));
  }
  if (found.fields.records.empty()) {
    observer.notice(fmt::format("found {} {}{}", counted(found.items, "image"),
                                describe_labels(found), splits));
  } else {
    observer.notice(plural(found.fields.records.size(), "the only field is ", "the fields are ") +
                    describe_schema(found.fields.records));
    observer.notice(fmt::format(
        "found {}{}{}",
        found.items == kUncounted ? "an unknown number of samples" : counted(found.items, "sample"),
        found.classes.empty() ? "" : " " + describe_classes(found.classes), splits));
  }
  for (const std::string& notice : found.notices) {
    observer.notice(notice);
  }
  return source;
}

}  // namespace dlcache
