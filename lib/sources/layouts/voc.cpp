// Pascal VOC: an XML file for each image, beside it or in a folder of annotations.
#include <pugixml.hpp>
#include <set>
#include <utility>

#include "sources/image_walk.hpp"
#include "sources/layouts/image_index.hpp"
#include "sources/layouts/layouts.hpp"
#include "sources/paths.hpp"
#include "sources/skipping.hpp"
#include "sources/spelling.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

/// Each takes up to 128 bytes of memory.
constexpr std::ptrdiff_t kMostTags = 4'000'000;
constexpr int kDeepestTag = 64;

/// Finds the first element that is nested too deeply.
struct DepthGuard : pugi::xml_tree_walker {
  bool for_each(pugi::xml_node& node) override {
    found = depth() >= kDeepestTag && node.type() == pugi::node_element ? node : found;
    return found.empty();
  }

  pugi::xml_node found;
};

struct Record {
  std::string filename;
  FrameSize size;
  std::vector<Instance> instances;
  /// Each instance's class.
  std::vector<std::string> names;
};

class RecordReader {
 public:
  explicit RecordReader(Path path)
      : path_(std::move(path)), text_(File::open_regular(path_).read_all(kLargestLabelFile)) {}

  Record read() {
    pugi::xml_document document;
    load(document);
    const pugi::xml_node root = document.document_element();
    if (tag_of(root) != "annotation") {
      refuse(root, fmt::format("its root is {}, not VOC's \"annotation\"", excerpt(root.name())));
    }
    Record record;
    record.filename = child(root, "filename").text().get();
    if (const pugi::xml_node size = child(root, "size");
        !child(size, "width").text().empty() && !child(size, "height").text().empty()) {
      const auto side = [&](const char* name) {
        return static_cast<int>(std::clamp(number(size, name), 0.0F, 1e9F));
      };
      record.size = {side("width"), side("height")};
    }
    for (const pugi::xml_node node : root.children()) {
      if (tag_of(node) == "object") {
        add_object(node, record);
      } else if (const auto nested =
                     node.find_node([](pugi::xml_node inner) { return tag_of(inner) == "bndbox"; });
                 !nested.empty()) {
        refuse(nested, "a <bndbox> is not in an <object> of the <annotation> itself");
      }
    }
    return record;
  }

 private:
  void load(pugi::xml_document& document) {
    if (std::ranges::count(text_, '<') > kMostTags) {
      fail("{} has more than {} tags", quote(path_.native()), kMostTags);
    }
    const auto parsed =
        document.load_buffer(text_.data(), text_.size(),
                             pugi::parse_default | pugi::parse_trim_pcdata | pugi::parse_doctype);
    if (!parsed) {
      fail_at(path_, line_at(parsed.offset),
              fmt::format("it is not valid XML: {}", parsed.description()));
    }
    // pugixml expands none, so a reference to one would pass for a class's name.
    for (const pugi::xml_node node : document.children()) {
      if (node.type() == pugi::node_doctype &&
          std::string_view(node.value()).find("<!ENTITY") != std::string_view::npos) {
        refuse(node, "it declares entities, which are not expanded. Write their text out");
      }
    }
    if (DepthGuard guard; !document.traverse(guard)) {
      refuse(guard.found, fmt::format("it is nested more than {} levels deep", kDeepestTag));
    }
  }

  /// In lower case, and without a namespace.
  static std::string tag_of(pugi::xml_node node) {
    const std::string_view name = node.name();
    return lower_case(std::string(name.substr(name.find(':') + 1)));
  }

  /// Empty if there is none.
  pugi::xml_node child(pugi::xml_node parent, std::string_view name) {
    pugi::xml_node found;
    for (const pugi::xml_node node : parent.children()) {
      if (tag_of(node) == name && !std::exchange(found, node).empty()) {
        refuse(node, fmt::format("<{}> is given twice", name));
      }
    }
    return found;
  }

  /// It counts on from the last answer, since objects come in order.
  std::int64_t line_at(std::ptrdiff_t offset) {
    offset = std::clamp<std::ptrdiff_t>(offset, 0, std::ssize(text_));
    if (offset < counted_) {
      counted_ = 0;
      line_ = 1;
    }
    line_ +=
        std::count(text_.begin() + std::exchange(counted_, offset), text_.begin() + offset, '\n');
    return line_;
  }

  [[noreturn]] void refuse(pugi::xml_node node, std::string_view problem) {
    fail_at(path_, line_at(node.offset_debug()), problem);
  }

  float number(pugi::xml_node parent, std::string_view name) {
    const pugi::xml_node node = child(parent, name);
    if (node.empty()) {
      refuse(parent, fmt::format("<{}> is missing", name));
    }
    const auto value = to_number(trimmed(node.text().get()), ',');
    if (!value) {
      refuse(node, fmt::format("<{}> is {}, not a number", name, excerpt(node.text().get())));
    }
    return static_cast<float>(*value);
  }

  void add_object(pugi::xml_node object, Record& record) {
    const pugi::xml_node box = child(object, "bndbox");
    if (box.empty()) {
      refuse(object, "the <object> has no <bndbox>");
    }
    const std::string_view name = trimmed(child(object, "name").text().get());
    try {
      record.names.push_back(checked_name(name));
    } catch (const Error& error) {
      refuse(object, error.what());
    }
    const Position low = {number(box, "xmin"), number(box, "ymin")};
    const Position high = {number(box, "xmax"), number(box, "ymax")};
    if (high.x < low.x || high.y < low.y) {
      refuse(box, "the box's maximum is below its minimum");
    }
    Instance& instance = record.instances.emplace_back();
    instance.origin = std::to_string(line_at(box.offset_debug()));
    // VOC numbers pixels from 1, and a box includes both ends.
    instance.box = {{low.x - 1, low.y - 1}, high};
    instance.tag = child(object, "difficult").text().as_bool() ? 1 : 0;
  }

  Path path_;
  std::string text_;
  std::ptrdiff_t counted_ = 0;
  std::int64_t line_ = 1;
};

/// Returns the keys of the XML files, and fills `index` from `images`.
std::vector<Path> scan(const Request& request, const Path& images, ImageIndex& index,
                       Listing& listing) {
  listing.for_each_image(images, request.tick, [&](const std::string& key) {
    if (!key.starts_with("Segmentation")) {
      index.add(key);
    }
  });
  std::vector<Path> files;
  const auto add_xml = [&](const std::string& key) {
    if (extension_of(key) == ".xml") {
      files.emplace_back(key);
    }
  };
  walk_images(request.path, [&](const WalkEntry& /*entry*/) { request.tick(); }, add_xml);
  if (files.empty()) {
    fail("found no XML files under {}", quote(request.path.native()));
  }
  if (index.unused(images).empty()) {
    fail("found no images under {}. Give their folder with --images", quote(images.native()));
  }
  std::ranges::sort(files);
  return files;
}

/// Numbers the classes, in the order of their names.
void number_classes(std::span<const std::shared_ptr<Record>> records, ClassOrder order,
                    std::vector<std::string>& classes) {
  std::set<std::string> names;
  for (const auto& record : records) {
    names.insert(record->names.begin(), record->names.end());
  }
  classes.assign(names.begin(), names.end());
  const std::map<std::string, std::int64_t> numbers = sort_classes(classes, order);
  for (const auto& record : records) {
    for (std::size_t i = 0; i < record->names.size(); ++i) {
      record->instances[i].category = numbers.at(record->names[i]);
    }
  }
}

}  // namespace

std::vector<Path> find_voc(const Request& request) {
  const Path& path = request.path;
  constexpr std::array kNames = {"annotations", "annotation", "labels", "xml", "xmls", "images"};
  std::vector<Path> folders = split_folders(path);
  folders.push_back(path);
  for (const Path& parent : std::vector(folders)) {
    for (const Path& folder : folders_named(parent, kNames)) {
      folders.push_back(folder);
      std::ranges::copy(split_folders(folder), std::back_inserter(folders));
    }
  }
  const auto is_voc = [](const Path& file) {
    const std::string start = read_start(file);
    return start.find("<annotation>") != std::string::npos ||
           start.find("<annotation ") != std::string::npos;
  };
  std::erase_if(folders, [&](const Path& folder) {
    return std::ranges::none_of(files_in(folder, {".xml"}), is_voc);
  });
  return folders;
}

void read_voc(const Request& request, Listing& listing) {
  const Path images = request.options.images.value_or(request.path);
  listing.root = images;
  ImageIndex index;
  const auto sets = read_image_sets(request.path / "ImageSets" / "Main");
  std::vector<std::shared_ptr<Record>> records;
  std::vector<Path> unlisted;
  std::set<std::string> listed;
  std::set<std::string> labelled;
  std::vector<Path> repeated;
  for (const Path& key : scan(request, images, index, listing)) {
    request.tick();
    const Path xml = request.path / key;
    const std::string stem = composed(key.stem().native());
    const auto set = sets.find(stem);
    if (!sets.empty() && set == sets.end()) {
      unlisted.push_back(xml);
      continue;
    }
    listed.insert(stem);
    try {
      const auto record = std::make_shared<Record>(RecordReader(xml).read());
      const std::string image = index.find(key, record->filename);
      if (!labelled.insert(image).second) {
        repeated.push_back(images / image);
      }
      SourceItem& item = listing.add(
          images / image, split_in_path(key).value_or(split_in_path(image).value_or("train")));
      item.splits = sets.empty() ? item.splits : set->second;
      item.declared_size = record->size;
      item.annotations = [record, place = quote(xml.native()) + ", line"](FrameSize /*size*/) {
        return Annotations{place, false, record->instances, {}, {}};
      };
      records.push_back(record);
    } catch (const Error& error) {
      check_skippable(error);
      listing.add_problem(xml, error.what());
    }
  }
  for (const auto& [name, splits] : sets) {
    if (!listed.contains(name)) {
      listing.add_problem(images / name,
                          fmt::format("ImageSets lists it for {}, but it has no XML file{}",
                                      quote(splits[0]), encoding_hint(name)));
    }
  }
  SourceSummary& summary = listing.summary();
  number_classes(records, request.options.class_order, summary.classes);
  if (summary.classes.empty() && records.size() == listing.items.size()) {
    fail("found no labels: no XML file under {} has an <object>", quote(request.path.native()));
  }
  summary.description = "Pascal VOC labels";
  summary.kinds.instances = true;
  summary.kinds.tag = fields::array("difficult", DType::boolean, {kRagged}, true);
  listing.notice_paths("kept", repeated, "repeat(s) of an image that several XML files claim");
  listing.notice_paths("left out", unlisted, "XML file(s) that ImageSets does not list");
  listing.notice_paths("left out", index.unused(images), "image(s) for which no XML file was read");
}

}  // namespace dlcache
