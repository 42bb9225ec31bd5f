#include "framework/draw/lettering.hpp"

#include <pango/pangocairo.h>

#include <algorithm>
#include <memory>
#include <mutex>

namespace fovea {

void fovea_letter(const std::string& text, int pixels, Stencil& stencil, int& top) {
  static std::mutex mutex;  // one layout serves all threads, so the fonts are loaded once
  const std::scoped_lock lock(mutex);
  static PangoLayout* const layout = pango_layout_new(pango_font_map_create_context(pango_cairo_font_map_new()));
  PangoFontDescription* font = pango_font_description_from_string("Ubuntu, Noto Sans CJK SC, Sans Medium");
  pango_font_description_set_absolute_size(font, pixels * PANGO_SCALE);
  pango_layout_set_font_description(layout, font);
  pango_font_description_free(font);
  pango_layout_set_single_paragraph_mode(layout, TRUE);
  pango_layout_set_width(layout, 30 * pixels * PANGO_SCALE);
  pango_layout_set_ellipsize(layout, PANGO_ELLIPSIZE_END);
  pango_layout_set_text(layout, text.c_str(), -1);
  PangoRectangle ink;
  PangoRectangle logical;
  pango_layout_get_pixel_extents(layout, &ink, &logical);
  const Size size{std::max(logical.width, 1), std::max(ink.height, 1)};
  top = ink.y - (pango_layout_get_baseline(layout) / PANGO_SCALE) + pixels;

  const std::unique_ptr<cairo_surface_t, decltype(&cairo_surface_destroy)> surface(
      cairo_image_surface_create(CAIRO_FORMAT_A8, size.width, size.height), cairo_surface_destroy);
  const std::unique_ptr<cairo_t, decltype(&cairo_destroy)> pen(cairo_create(surface.get()), cairo_destroy);
  cairo_move_to(pen.get(), 0, -ink.y);
  pango_cairo_show_layout(pen.get(), layout);
  cairo_surface_flush(surface.get());
  stencil = {size};
  for (std::ptrdiff_t y = 0; y < size.height; ++y) {
    const std::uint8_t* row =
        cairo_image_surface_get_data(surface.get()) + (y * cairo_image_surface_get_stride(surface.get()));
    stencil.cover.insert(stencil.cover.end(), row, row + size.width);
  }
}

}  // namespace fovea
