{% macro table(name, kind, values, meaning) %}
{% set cells = (values|list|map("real") if kind == "REAL" else values|list|map("string")|map("upper"))|list %}
    {{ name }} : ARRAY[1..{{ cells|length }}] OF {{ kind }} := (* {{ meaning }} *)
        [{{ cells|join(", ")|wordwrap(100, wrapstring="\n         ", break_on_hyphens=false) }}];
{%- endmacro %}
{% set time = "seconds" if layout.timed else "rows" %}
VAR_INPUT
    NewRow : BOOL := TRUE; (* TRUE for exactly one call for each row of readings *)
{% if layout.timed %}
    Elapsed : REAL := {{ (timebase.step / 1e6)|real }}; (* Seconds since the row before *)
{% endif %}
{% for pin in block.pins %}
    in_{{ pin.stem }} : {{ "DINT" if pin.column.levels else "REAL" }}; (* {{ loop.index }}: {{ pin.column.name|remark }}
{{- " [" ~ pin.column.unit|remark ~ "]" if pin.column.unit and pin.column.unit not in pin.column.name }}
{%- for level in pin.column.levels %}, {{ loop.index0 }} = {{ level|remark }}{% endfor %} *)
{% if pin.origin %}
    fine_{{ pin.stem }} : REAL := 0.0; (* Added to it, for the digits that one REAL cannot hold *)
{% endif %}
{% endfor %}
    (* FALSE where a reading is missing or has bad quality *)
{% for pin in block.pins %}
    ok_{{ pin.stem }} : BOOL := TRUE;
{% endfor %}
{% if lab %}
    LabNew : BOOL := FALSE; (* TRUE for exactly one call for each lab result *)
    LabValue : REAL;
    LabAge : DINT; (* {{ "Steps" if even else "Rows" }} from the sample to the latest row. At least 1 if NewRow is TRUE *)
{% endif %}
END_VAR
VAR_OUTPUT
    Estimate : REAL; (* {{ (block.target.name ~ unit)|remark }} *)
    Lower, Upper : REAL; (* Its {{ (100 * modes[0].interval.level)|round|int }} % interval *)
    Valid : BOOL; (* If FALSE there is no estimate for this row, and those three keep their values *)
    Status : DINT := 2; (* 0 good, 1 uncertain, 2 bad *)
    WarmingUp : BOOL;
    (* For each input: 0 sound, 1 faulty earlier, 2 stuck, 3 outside its range, 4 implausible,
       5 an unknown category, 6 missing. From 4 on, it is replaced by an estimate *)
    Trouble : ARRAY[1..{{ places }}] OF DINT;
{% if lab %}
    Bias : REAL; (* The correction that follows the lab *)
    LabUsed : BOOL; (* The latest result was taken *)
    LabHeld : BOOL; (* It is implausible, and waits for the next to bear it out *)
{% endif %}
END_VAR
VAR CONSTANT
    TARGET_CENTRE : REAL := {{ tracker.centre|real }};
    TARGET_SPREAD : REAL := {{ tracker.scale|real }};
    QUANTILE : REAL := {{ block.estimator.quantile|real }};

    (* By input *)
{{ table("LIMIT_LOW", "REAL", bounds|map(attribute="low"), "A reading beyond these limits is rejected") }}
{{ table("LIMIT_HIGH", "REAL", bounds|map(attribute="high"), "1.0E30 is no limit") }}
{{ table("PLAIN_LOW", "REAL", bounds|map(attribute="plain_low"), "Between these, 999 and the like are readings") }}
{{ table("PLAIN_HIGH", "REAL", bounds|map(attribute="plain_high"), "Beyond them they are codes for no value") }}
{% if no_zero %}
{{ table("ZERO_IS_CODE", "BOOL", bounds|map(attribute="no_zero"), "So is 0") }}
{% endif %}
{% if origins %}
{{ table("ORIGIN", "REAL", block.pins|map(attribute="origin")|list + [0] * derived|length, "Subtracted first, so that no digits are lost") }}
{% endif %}
{% if holds %}
{{ table("HOLD_FOR", "REAL", block.in_seconds("hold"), "A reading stands for so many " ~ time) }}
{% endif %}
{% if frozen %}
{{ table("FROZEN_AFTER", "REAL", block.in_seconds("frozen"), "Rejected if unchanged for more " ~ time) }}
{% endif %}
{% if spikes %}
{{ table("SPIKE", "REAL", columns|map(attribute="spike"), "A larger jump is rejected unless it lasts") }}
{% endif %}
{{ table("NO_VALUE", "REAL", cleaning.SENTINELS, "Historians write these, of either sign") }}

    (* By channel. A number is one channel, and a category has one for each of its values.
{% for label in channels.label %}
       {{ loop.index }}: {{ label|remark }}
{% endfor %}
    *)
{{ table("SOURCE", "DINT", channels.source, "Its input") }}
{% if scaling.level.max() >= 0 %}
{{ table("CATEGORY", "REAL", scaling.level, "The value that it marks, or -1 for a number") }}
{% endif %}
{{ table("CENTRE", "REAL", channels.centre, "Mean in training") }}
{{ table("SPREAD", "REAL", scaling.scale, "Standard deviation in training") }}
{{ table("LOWEST", "REAL", channels.low, "Range in training") }}
{{ table("HIGHEST", "REAL", channels.high, "Range in training") }}
{{ table("USUAL_LOW", "REAL", channels.usual_low, "The same, without stray readings") }}
{{ table("USUAL_HIGH", "REAL", channels.usual_high, "The same, without stray readings") }}
{{ table("PERSISTENCE", "REAL", scaling.persistence, "The share that it keeps from row to row") }}
{{ table("FILL_VARIANCE", "REAL", 1 / scaling.precision.diagonal(), "Of a value that is filled in") }}
{% if stuck %}
{{ table("STUCK_AFTER", "REAL", channels.stuck, "Flagged if unchanged for more " ~ time) }}
{% endif %}
{% if block.spans %}

    (* By window *)
{{ table("NEWEST_LAG", "DINT", block.spans|map("first"), "It is the mean from this lag") }}
{{ table("OLDEST_LAG", "DINT", block.spans|map("last"), "to this one") }}
    KEPT : DINT := {{ block.history }};
{% endif %}
{% if lab %}

    (* Lab results *)
    AWAITED : DINT := {{ block.awaited }}; (* Rows kept. This slot of each ring is for a held result *)
{% if block.bands|length %}
{{ table("NEWEST_RESULT", "DINT", lab.bands[block.bands, 0] + 1, "Each labMean is from this result back") }}
{{ table("OLDEST_RESULT", "DINT", lab.bands[block.bands, 1], "to this one") }}
{% endif %}
{{ table("STALE_BY", "REAL", estimates.STALE_BY, "When so many results are overdue") }}
{{ table("STALE_ERROR", "REAL", block.estimator.stale_errors, "the estimate is out by this much more") }}
{% endif %}
END_VAR
VAR
    i, k, ticks, unusable, troubled : DINT;
    x, total, width, beyond, doubts, alone : REAL;
    usable, fresh : BOOL;
    stopped : BOOL := TRUE;
    unbroken : DINT; (* Lags since the last gap *)
    raw, reading, doubt{{ ", fine" if origins }} : ARRAY[1..{{ places }}] OF REAL;
    present : ARRAY[1..{{ places }}] OF BOOL;
{% if holds or spikes %}
    believed, believedAge : ARRAY[1..{{ places }}] OF REAL;
    everBelieved : ARRAY[1..{{ places }}] OF BOOL;
{% endif %}
{% if frozen %}
    lastRaw, frozenFor : ARRAY[1..{{ places }}] OF REAL;
    everRead : ARRAY[1..{{ places }}] OF BOOL;
{% endif %}
{% if spikes %}
    spikeLength : ARRAY[1..{{ places }}] OF DINT;
{% endif %}
{% if temporaries %}
    term : ARRAY[1..{{ temporaries }}] OF REAL;
    termOk : ARRAY[1..{{ temporaries }}] OF BOOL;
{% endif %}
    channel, expected, moved, fillVariance, slack, unsure : ARRAY[1..{{ count }}] OF REAL;
    hole : ARRAY[1..{{ count }}] OF BOOL;
{% if stuck %}
    lastReading, stuckFor : ARRAY[1..{{ count }}] OF REAL;
{% endif %}
{% if block.spans or lab %}
    slot, back : DINT;
{% endif %}
{% if block.spans %}
    head, taken, away : DINT;
    pastChannel, pastSlack : ARRAY[0..{{ block.history - 1 }}, 1..{{ count }}] OF REAL;
    arrived : ARRAY[0..{{ block.history - 1 }}] OF BOOL;
    mean, meanUnsure : ARRAY[1..{{ count }}, 1..{{ block.spans|length }}] OF REAL;
{% endif %}
{% for layer in block.model.layers %}
    hidden{{ loop.index }} : ARRAY[1..{{ layer.network.hidden }}] OF REAL;
{% if not layer.hidden_only %}
    network{{ loop.index }} : REAL;
{% endif %}
{% endfor %}
{% if lab %}
    {% set head = block.estimator.learned.heads[-1] %}
    labHead, turn, results, resultAge, outliers : DINT;
    latestAge : DINT := 1000000;
    withLab, trust, stale, widest, correction, lastResult, heldResult, recentMove, miss, surprise : REAL;
    correctionVariance : REAL := {{ head.covariance[0, 0]|real }};
    labNoise : REAL := {{ head.noise|real }};
    borneOut : BOOL;
    rowKind : ARRAY[0..{{ block.awaited }}] OF DINT; (* 0 no row, 1 plant down, 2 running, 3 fit for the bias *)
    rowModel : ARRAY[0..{{ block.awaited }}] OF REAL;
{% if block.horizon %}
    rowUnbroken : ARRAY[0..{{ block.awaited }}] OF DINT;
{% endif %}
{% if block.followed %}
    rowSignal : ARRAY[0..{{ block.awaited }}, 1..{{ block.followed|length }}] OF REAL;
    atSample, change : ARRAY[1..{{ block.followed|length }}] OF REAL;
{% endif %}
{% if block.bands|length %}
    pastResult : ARRAY[1..{{ lab.depth }}] OF REAL;
    labMean : ARRAY[1..{{ block.bands|length }}] OF REAL;
{% endif %}
{% endif %}
END_VAR

