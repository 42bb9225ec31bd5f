{{/* A deployment's text with quotes around keys such as 1.10 and on, which Helm would read as 1.1 and true. */}}
{{- define "fovea.quoted" -}}
{{ regexReplaceAll "(?mi)((?:^|[{,])[ \\t]*)([0-9][\\w.]*|y|n|yes|no|on|off)([ \\t]*:\\s)" . "${1}\"${2}\"${3}" }}
{{- end }}

{{/* What the chart needs to know of the deployment, as JSON: each camera's address, and whether it writes files. */}}
{{- define "fovea.site" -}}
{{- if contains "\x00" .Values.deployment }}{{ fail "deployment: save it as UTF-8" }}{{ end }}
{{- $text := include "fovea.quoted" .Values.deployment }}
{{- $site := fromYaml $text }}
{{- if $site.Error }}{{ fail (printf "deployment: %s; give it with --set-file" $site.Error) }}{{ end }}
{{- if not (and (kindIs "map" $site.sources) $site.sources) }}{{ fail "deployment: it has no `sources`" }}{{ end }}

{{- $cameras := dict }}
{{- range $name, $source := $site.sources }}
  {{- $_ := set $cameras $name (include "fovea.address" $source) }}
  {{- /* Fovea reads each name as it is written. */}}
  {{- if not (regexMatch (printf "(^|[\\s{,])[\"']?%s[\"']?\\s*:" (regexQuoteMeta $name)) $text) }}
    {{- fail (printf "deployment: Helm reads the name of a source as %s; put that name in quotes" $name) }}
  {{- end }}
{{- end }}

{{- if and (kindIs "map" $site.api) (hasKey $site.api "token") }}
  {{- fail "deployment: the API's `token` comes from the chart; remove it, and set tokenSecret" }}
{{- end }}

{{- $writes := regexMatch "\"(video|jpeg|accuracy)\"|\"json\":(\"[^-]|\\{)" (toRawJson $site.outputs | replace "{\"location\":\"-\"}" "\"-\"") }}
{{- dict "cameras" $cameras "writes" $writes | toJson }}
{{- end }}

{{- define "fovea.address" -}}
{{ if kindIs "map" . }}{{ .uri | default .pipeline }}{{ else }}{{ . }}{{ end }}
{{- end }}

{{/*
Each worker's cameras, by its number, as JSON. A camera stays with the worker that has it, so a change disturbs no
other camera, and no rollout hands one over. One that is renamed, or that the last change removed, returns to its
worker, which may still be serving it.
*/}}
{{- define "fovea.workers" -}}
{{- $cameras := keys .site.cameras | sortAlpha }}
{{- $capacity := int .Values.capacity }}
{{- $had := dict }}
{{- $left := dict }}
{{- range (lookup "v1" "ConfigMap" .Release.Namespace "").items }}
  {{- $labels := .metadata.labels | default dict }}
  {{- if and (eq (get $labels "app.kubernetes.io/instance") $.Release.Name) (hasKey $labels "fovea/worker") }}
    {{- $number := get $labels "fovea/worker" }}
    {{- range fromJsonArray (get .data "cameras.yaml") }}{{ $_ := set $had . $number }}{{ end }}
    {{- range fromJsonArray (get .data "removed.yaml") }}{{ $_ := set $left . $number }}{{ end }}
  {{- end }}
{{- end }}

{{- $stored := lookup "v1" "Secret" .Release.Namespace (printf "%s-deployment" .Release.Name) }}
{{- $freed := dict }}
{{- range $name, $source := ($stored | dig "data" "site.yaml" "" | b64dec | include "fovea.quoted" | fromYaml).sources }}
  {{- if not (has $name $cameras) }}{{ $_ := set $freed (include "fovea.address" $source) (get $had $name) }}{{ end }}
{{- end }}
{{- range $name, $address := .site.cameras }}
  {{- with get $freed $address }}{{ $_ := set $left $name . }}{{ end }}
{{- end }}

{{- $place := dict }}
{{- range $number, $names := .Values.pinned }}
  {{- if gt (len $names) $capacity }}{{ fail (printf "pinned: worker %s has more than %d cameras" $number $capacity) }}{{ end }}
  {{- range toStrings $names }}
    {{- if not (has . $cameras) }}{{ fail (printf "pinned: %s is no source of the deployment" .) }}{{ end }}
    {{- if ne (get $place . | default (get $had .) | default $number) $number }}
      {{- fail (printf "pinned: %s is with another worker; remove it in one upgrade, and add it in a later one" .) }}
    {{- end }}
    {{- $_ := set $place . $number }}
  {{- end }}
{{- end }}

{{- $workers := dict }}
{{- range $camera := $cameras }}
  {{- with get $place $camera | default (get $had $camera) }}
    {{- $_ := set $place $camera . }}
    {{- $_ := set $workers . (append (get $workers . | default list) $camera) }}
  {{- end }}
{{- end }}

{{- $next := 0 }}
{{- range $returns := list true false }}
  {{- range $camera := $cameras }}
    {{- if and (not (hasKey $place $camera)) (eq (hasKey $left $camera) $returns) }}
      {{- $number := get $left $camera }}
      {{- if or (not $number) (ge (len (get $workers $number)) $capacity) }}
        {{- range untilStep $next (int (add 1 $next (len $workers))) 1 }}
          {{- if lt (len (get $workers (toString .))) $capacity }}{{ $next = . }}{{ break }}{{ end }}
        {{- end }}
        {{- $number = toString $next }}
      {{- end }}
      {{- $_ := set $workers $number (append (get $workers $number | default list) $camera) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- $all := dict }}
{{- range $number, $names := $workers }}{{ $_ := set $all $number (dict "cameras" (sortAlpha $names) "removed" list) }}{{ end }}
{{- range $camera, $number := $had }}
  {{- if and (not (hasKey $place $camera)) (hasKey $all $number) }}
    {{- $_ := set (get $all $number) "removed" (append (get $all $number).removed $camera) }}
  {{- end }}
{{- end }}
{{- toJson $all }}
{{- end }}

{{/* Adds .site and .workers to the context, which all templates share. So they see one state of the cluster. */}}
{{- define "fovea.plan" -}}
{{- if not .workers }}
  {{- $_ := set . "site" (include "fovea.site" . | fromJson) }}
  {{- $_ := set . "workers" (include "fovea.workers" . | fromJson) }}
{{- end }}
{{- end }}
