#include "framework/backends/sophgo/quiet.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <map>
#include <ostream>
#include <span>

#include "framework/support/text.hpp"

namespace fovea::sophgo {
namespace {

// It has no destructor, since the libraries still print after their thread's objects have ended.
thread_local std::array<char, 300> complaint{};

int take_list(const char* format, va_list arguments) {
  std::array<char, complaint.size()> line{};
  const int length = std::vsnprintf(line.data(), line.size(), format, arguments);
  const std::string_view text = line.data();
  if (text.starts_with("ASSERT")) std::fputs(line.data(), stderr);
  for (const std::string_view mark : {"WRONG:", "FATAL:", "[error]"}) {
    const size_t at = text.find(mark);
    if (at != std::string_view::npos && complaint[0] == 0)
      complaint.at(text.copy(complaint.data(), text.size(), at + mark.size())) = 0;
  }
  return length;
}

// NOLINTBEGIN(modernize-avoid-variadic-functions): they stand in for C's
int take(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = take_list(format, arguments);
  va_end(arguments);
  return length;
}

int take_checked(int /*flag*/, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = take_list(format, arguments);
  va_end(arguments);
  return length;
}
// NOLINTEND(modernize-avoid-variadic-functions)

int take_line(const char* text) {
  return take("%s\n", text);
}

int take_letter(int letter) {
  return letter;
}

}  // namespace

// A library reaches another's functions and objects through a table of addresses, which its relocations name.
// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as numbers
void silence_library_of(const void* symbol) {
  static auto* const nowhere = new std::ostream(nullptr);  // it must outlive the libraries
  static const std::map<std::string_view, void*> replacements{{"_ZSt4cout", nowhere},
                                                              {"printf", reinterpret_cast<void*>(take)},
                                                              {"__printf_chk", reinterpret_cast<void*>(take_checked)},
                                                              {"vprintf", reinterpret_cast<void*>(take_list)},
                                                              {"puts", reinterpret_cast<void*>(take_line)},
                                                              {"putchar", reinterpret_cast<void*>(take_letter)}};
  Dl_info ignored{};
  link_map* library = nullptr;
  if (dladdr1(symbol, &ignored, reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP) == 0) return;
  std::map<std::int64_t, std::uintptr_t> entries;
  for (const auto* entry = library->l_ld; entry->d_tag != DT_NULL; ++entry) entries[entry->d_tag] = entry->d_un.d_ptr;
  if (entries[DT_PLTREL] != DT_RELA) return;  // Sophgo's hosts all have 64 bits

  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(entries[DT_SYMTAB]);
  const auto* names = reinterpret_cast<const char*>(entries[DT_STRTAB]);
  const auto page = static_cast<std::uintptr_t>(getpagesize());
  for (const auto& [table, bytes] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
    for (const auto& use :
         std::span(reinterpret_cast<const Elf64_Rela*>(entries[table]), entries[bytes] / sizeof(Elf64_Rela))) {
      const auto found = replacements.find(names + symbols[ELF64_R_SYM(use.r_info)].st_name);
      const auto slot = static_cast<std::uintptr_t>(library->l_addr + use.r_offset);
      if (found != replacements.end() &&
          mprotect(reinterpret_cast<void*>(slot / page * page), page, PROT_READ | PROT_WRITE) == 0)
        *reinterpret_cast<void**>(slot) = found->second;
    }
  }
}
// NOLINTEND(performance-no-int-to-ptr)

std::string take_complaint() {
  std::string text(trim(complaint.data()));
  complaint[0] = 0;
  return text;
}

}  // namespace fovea::sophgo
