{% set raw = "(raw[i] + fine[i])" if origins else "raw[i]" %}
(* ---- Check the readings ---- *)
{% for pin in block.pins %}
raw[{{ loop.index }}] := {{ "DINT_TO_REAL(in_%s)" % pin.stem if pin.column.levels else "in_" ~ pin.stem }};
{{- " fine[%d] := fine_%s;" % (loop.index, pin.stem) if pin.origin }} present[{{ loop.index }}] := ok_{{ pin.stem }};
{% endfor %}
FOR i := 1 TO {{ block.pins|length }} DO
{% if holds %}
    believedAge[i] := believedAge[i] + {{ dt }};
{% endif %}
{% if frozen %}
    frozenFor[i] := frozenFor[i] + {{ dt }};
{% endif %}
    (* Not a number fails this test too *)
    usable := present[i] AND ABS({{ raw }}) < {{ cleaning.HUGE|real }};
    IF usable THEN
        x := {{ "(raw[i] - ORIGIN[i]) + fine[i]" if origins else "raw[i]" }};
        usable := {{ raw }} >= LIMIT_LOW[i] AND {{ raw }} <= LIMIT_HIGH[i];
        IF {{ raw }} < PLAIN_LOW[i] OR {{ raw }} > PLAIN_HIGH[i] THEN
            FOR k := 1 TO {{ cleaning.SENTINELS|length }} DO
                usable := usable AND ABS({{ raw }}) <> NO_VALUE[k];
            END_FOR;
        END_IF;
{% if no_zero %}
        usable := usable AND NOT (ZERO_IS_CODE[i] AND {{ raw }} = 0.0);
{% endif %}
{% if frozen %}
        IF x <> lastRaw[i] OR NOT everRead[i] THEN frozenFor[i] := 0.0; END_IF;
        lastRaw[i] := x;
        everRead[i] := TRUE;
        usable := usable AND (FROZEN_AFTER[i] = 0.0 OR frozenFor[i] <= FROZEN_AFTER[i]);
{% endif %}
{% if spikes %}
        IF usable AND everBelieved[i] AND ABS(x - believed[i]) > SPIKE[i] AND spikeLength[i] < {{ cleaning.LONGEST_SPIKE }} THEN
            usable := FALSE;
            spikeLength[i] := spikeLength[i] + 1;
        ELSIF usable THEN
            spikeLength[i] := 0;
        END_IF;
{% endif %}
    END_IF;
{% if holds or spikes %}
    IF usable THEN
        believed[i] := x;
        believedAge[i] := 0.0;
        everBelieved[i] := TRUE;
    END_IF;
    reading[i] := believed[i];
{% else %}
    reading[i] := SEL(usable, 0.0, x);
{% endif %}
    present[i] := {{ "everBelieved[i] AND believedAge[i] <= HOLD_FOR[i]" if holds else "usable" }};
END_FOR;
{% for formula, lines in derived.items() %}

(* Input {{ block.pins|length + loop.index }}: {{ formula|remark }} *)
{{ lines|join("\n") }}
{% endfor %}

(* ---- Nothing reaches back past a gap or a stop ---- *)
{% if not layout.ordered %}
fresh := TRUE;
{% else %}
fresh := stopped{{ " OR Elapsed > " ~ (timebase.gap / 1e6)|real if layout.timed }};
{% endif %}
ticks := {{ "REAL_TO_DINT(LIMIT(1.0, Elapsed / %s, 1.0E6))" % (timebase.step / 1e6)|real if even else 1 }};
unbroken := SEL(fresh, MIN(unbroken + ticks, 1000000), 0);
{% if stop %}
(* The plant is down when {{ layout.downtime|remark }} *)
{{ stop|join("\n") }}
{% endif %}
stopped := {{ "x <> 0.0" if stop else "FALSE" }};

(* ---- Check the ranges, and scale ---- *)
FOR i := 1 TO {{ count }} DO
    x := reading[SOURCE[i]];
    width := HIGHEST[i] - LOWEST[i];
    beyond := MAX(LOWEST[i] - x, x - HIGHEST[i]);
    expected[i] := SEL(fresh, PERSISTENCE[i] * channel[i], 0.0);
    slack[i] := 0.0;
{% if stuck %}
    stuckFor[i] := stuckFor[i] + {{ dt }};
{% endif %}
    IF NOT present[SOURCE[i]] THEN
        Trouble[SOURCE[i]] := 6;
{% if scaling.level.max() >= 0 %}
    ELSIF CATEGORY[i] >= 0.0 THEN
        Trouble[SOURCE[i]] := 5;
        FOR k := 1 TO {{ count }} DO
            IF SOURCE[k] = SOURCE[i] AND CATEGORY[k] = x THEN Trouble[SOURCE[i]] := 0; END_IF;
        END_FOR;
        channel[i] := (SEL(x = CATEGORY[i], 0.0, 1.0) - CENTRE[i]) / SPREAD[i];
{% endif %}
    ELSIF beyond > {{ conditioning.WILD|real }} * width THEN
        Trouble[SOURCE[i]] := 4;
    ELSE
        Trouble[SOURCE[i]] := 0;
{% if stuck %}
        IF x <> lastReading[i] OR x = {{ "-ORIGIN[SOURCE[i]]" if origins else "0.0" }} THEN stuckFor[i] := 0.0; END_IF;
        lastReading[i] := x;
        IF STUCK_AFTER[i] > 0.0 AND stuckFor[i] > STUCK_AFTER[i] THEN Trouble[SOURCE[i]] := 2; END_IF;
{% endif %}
        IF MAX(USUAL_LOW[i] - x, x - USUAL_HIGH[i]) > {{ conditioning.FAR|real }} * (USUAL_HIGH[i] - USUAL_LOW[i]) THEN
            Trouble[SOURCE[i]] := 3;
        END_IF;
        (* slack is how far the channel may be out *)
        IF beyond > {{ conditioning.FAR|real }} * width THEN
            slack[i] := (beyond / 4.0 + MAX(beyond - {{ conditioning.CLIPPED|real }} * width, 0.0)) / SPREAD[i];
        END_IF;
        x := LIMIT(LOWEST[i] - {{ conditioning.CLIPPED|real }} * width, x, HIGHEST[i] + {{ conditioning.CLIPPED|real }} * width);
        channel[i] := (x - CENTRE[i]) / SPREAD[i];
    END_IF;
    hole[i] := Trouble[SOURCE[i]] >= 4;
    moved[i] := SEL(hole[i] OR (fresh AND PERSISTENCE[i] > 0.0), channel[i] - expected[i], 0.0);
END_FOR;

(* ---- A lost reading sinks towards its mean, and moves as the others move ---- *)
{% if count > 1 %}
FOR k := 1 TO {{ conditioning.SWEEPS }} DO
{% for pulls in channels.pulls %}
    {% set own = loop.index %}
    IF hole[{{ own }}] THEN
        moved[{{ own }}] :=
        {%- for pull in pulls %}
            {%- if loop.index != own %} {{ pull|signed if loop.index > 1 + (own == 1) else pull|real }} * moved[{{ loop.index }}]{% endif %}
            {{- "\n           " if loop.index % 4 == 0 and loop.revindex0 > (own == count) }}
        {%- endfor %};
    END_IF;
{% endfor %}
END_FOR;
{% endif %}
FOR i := 1 TO {{ count }} DO
    IF hole[i] THEN
        channel[i] := expected[i] + moved[i];
        x := PERSISTENCE[i] * PERSISTENCE[i] * SEL(fresh, fillVariance[i], 1.0);
        fillVariance[i] := MIN(x + FILL_VARIANCE[i], 1.0);
        slack[i] := SQRT(fillVariance[i]);
    ELSE
        fillVariance[i] := 0.0;
    END_IF;
    unsure[i] := slack[i] * slack[i];
END_FOR;
{% if block.spans %}

(* ---- Lag buffers: rings whose newest row is at head ---- *)
FOR k := 1 TO MIN(ticks, KEPT) DO
    head := (head + 1) MOD KEPT;
    arrived[head] := FALSE;
END_FOR;
arrived[head] := TRUE;
FOR i := 1 TO {{ count }} DO
    pastChannel[head, i] := channel[i];
    pastSlack[head, i] := slack[i];
    FOR k := 1 TO {{ block.spans|length }} DO
        total := 0.0; x := 0.0; taken := 0;
        FOR back := NEWEST_LAG[k] TO MIN(OLDEST_LAG[k], unbroken) DO
            slot := (head + KEPT - back) MOD KEPT;
            IF arrived[slot] THEN
                total := total + pastChannel[slot, i];
                x := x + pastSlack[slot, i];
                taken := taken + 1;
            END_IF;
        END_FOR;
        IF taken > 0 THEN
            mean[i, k] := total / DINT_TO_REAL(taken);
            x := x / DINT_TO_REAL(taken);
            meanUnsure[i, k] := x * x;
        ELSE
            (* The window holds no row, so the nearest one stands in *)
            FOR back := MIN(OLDEST_LAG[k] + 1, unbroken) TO KEPT - 1 DO
                slot := (head + KEPT - back) MOD KEPT;
                away := MAX(NEWEST_LAG[k] - back, back - OLDEST_LAG[k]);
                IF arrived[slot] THEN EXIT; END_IF;
            END_FOR;
            mean[i, k] := pastChannel[slot, i];
            x := EXP(MAX(DINT_TO_REAL(away) * LN(MAX(PERSISTENCE[i], 1.0E-9)), -80.0));
            meanUnsure[i, k] := 2.0 * (1.0 - x) + pastSlack[slot, i] * pastSlack[slot, i];
        END_IF;
    END_FOR;
END_FOR;
{% endif %}

